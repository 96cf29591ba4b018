"""Data flows one way through the folders, and heavy libraries stay where they belong."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import W2V

ROOT = Path(__file__).parents[1]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


@pytest.mark.parametrize(
    ("folder", "forbidden", "except_in"),
    [
        ("w2v_core", ("apache_beam", "pipelines", "gensim", "pickle"), None),
        ("w2v_core", ("triton",), "w2v_core/train"),
        ("pipelines", ("torch", "gensim", "pickle"), None),
        ("pipelines", ("apache_beam",), "pipelines/runners"),
        ("pipelines", ("pipelines.cli",), "pipelines/cli"),
        ("pipelines/readers", ("pipelines.stages", "pipelines.runners"), None),
        ("pipelines/stages", ("pipelines.runners", "w2v_core.train"), None),
        ("w2v_core/store", ("w2v_core.text", "w2v_core.records", "w2v_core.vectors"), None),
        ("w2v_core/store", ("w2v_core.train", "w2v_core.evaluate"), None),
        ("w2v_core/evaluate", ("w2v_core.train",), None),
        ("w2v_core/text", ("w2v_core.train", "w2v_core.vectors", "w2v_core.evaluate"), None),
        ("w2v_core/records", ("w2v_core.train", "w2v_core.vectors", "w2v_core.evaluate"), None),
    ],
)
def test_import_rules(folder, forbidden, except_in):
    files = [
        p
        for p in (ROOT / folder).rglob("*.py")
        if not except_in or ROOT / except_in not in p.parents
    ]
    prefixes = tuple(f"{name}." for name in forbidden)
    assert files
    assert [(p.name, m) for p in files for m in imports(p) if f"{m}.".startswith(prefixes)] == []


def loaded_by(*args):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", W2V, *map(str, args)],
        capture_output=True, text=True, check=True,
    )  # fmt: skip
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_each_command_loads_only_what_it_needs(planted_folder):
    assert not {"numpy", "torch", "apache_beam"} & loaded_by("--help")
    assert {"torch", "apache_beam"} & loaded_by("train", planted_folder, "--epochs", 1) == {"torch"}
    assert not {"numba", "torch", "apache_beam"} & loaded_by("similar", planted_folder, "t0w0")
