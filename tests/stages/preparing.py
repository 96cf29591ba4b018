"""Prepares small corpora through the command line."""

from tests.helpers import call


def prepare(tmp_path, files, *flags):
    for name, text in files.items():
        (tmp_path / "in").mkdir(exist_ok=True)
        (tmp_path / "in" / name).write_text(text, encoding="utf-8")
    call("prepare", tmp_path / "in", "-o", tmp_path / "out", "--min-count", 1, *flags)
    return tmp_path / "out"


def view(folder, name):
    return call("inspect", folder, name).splitlines()
