"""The examples in the docs: Python and the READMEs' commands run, and other commands parse."""

import re
import shlex
from pathlib import Path

import pytest

from pipelines.cli.main import parse
from tests.helpers import call, planted_sentences, write_sentences

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
WORDS = ["北京", "中国", "日本", "首都", "上海", "经济"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("w2v ")]


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    """Has the files that the examples name."""
    folder = tmp_path_factory.mktemp("docs")
    renamed = {f"t{topic}w0": word for topic, word in enumerate(WORDS)}
    sentences = [[renamed.get(word, word) for word in words] for words in planted_sentences()]
    write_sentences(folder / "corpus/a.txt", sentences)
    write_sentences(folder / "sentences.txt", sentences)
    (folder / "wordsim353.tsv").write_text("t0w1\tt0w2\t9\nt0w1\tt1w2\t1\nt2w1\tt2w2\t8\n")
    call("prepare", folder / "corpus", "-o", folder / "run", "--records", "live")
    call("train", folder / "run")
    (folder / "DIR").symlink_to("run")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_work(page, readers_folder, monkeypatch):
    monkeypatch.chdir(readers_folder)
    for command in commands(page):
        args = parse(command)
        assert not args.beam_flags or args.runner != "local"
        if page.name.startswith("README"):
            args.main(args)
    namespace = {}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
