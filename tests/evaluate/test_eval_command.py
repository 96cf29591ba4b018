import json

import numpy as np
import pytest

from pipelines.cli.main import parse
from w2v_core import KeyedVectors
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.evaluate.benchmarks import Benchmark, evaluate, named
from w2v_core.evaluate.composition import score_composition
from w2v_core.text.rules import TextRules

WORDS = {
    "中国": [1, 0, 0],
    "北京": [1, 0, 1],
    "日本": [0, 1, 0],
    "东京": [0, 1, 1.1],
    "nba": [-1, 0, 0],
}
FILES = {
    "analogy": ": 首都\n中国\t北京\t日本\t东京\n中国\t北京\t法国\t巴黎\n"
    ": 其他\n中国\t北京\t日本\tNBA\n",
    "pairs": "中国\t北京\t9.5\n中国\t日本\t5\n中国\tＮＢＡ\t1.25\n中国\t法国\t6\n",
    "classify": "我住在中国北京\t国内\n" * 5 + "他去了日本东京\t国外\n" * 5,
}
FORMS = {
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gbk": lambda text: text.encode("gbk"),
    "commas": lambda text: text.replace("\t", ",").encode(),
    "spaces": lambda text: text.replace("\t", "  ").encode(),
    "empty cells": lambda text: text.replace("\t", ",").replace("\n", ",,\n,,,,\n").encode(),
    "decimal commas": lambda text: text.replace("\t", ";").replace(".", ",").encode(),
    "quoted": lambda text: f'"{text.strip()}"'.replace("\t", '","').replace("\n", '"\n"').encode(),
}


@pytest.fixture
def run(tmp_path, capsys):
    numbers, rules = np.array([*WORDS.values()], np.float32), TextRules(Settings.of({}))
    KeyedVectors.from_arrays(WORDS, numbers, rules=rules).save(tmp_path / "m")

    def run(*flags, **files):
        for kind, data in files.items():
            (tmp_path / kind).write_bytes(data.encode() if isinstance(data, str) else data)
        paths = [f"--{kind.replace('_', '-')}={tmp_path / kind}" for kind in files]
        args = parse(["eval", str(tmp_path / "m"), *flags, *paths])
        args.main(args)
        return capsys.readouterr().out

    return run


def test_scores_come_with_coverage(run):
    assert [" ".join(line.split()) for line in run(**FILES).splitlines()] == [
        "analogy:analogy accuracy 0.5000 coverage 66.7% (2 of 3)",
        "首都 accuracy 1.0000 coverage 50.0% (1 of 2)",
        "其他 accuracy 0.0000 coverage 100.0% (1 of 1)",
        "pairs:pairs Spearman 1.0000 coverage 75.0% (3 of 4) Pearson 0.9886",
        "classify:classify macro-F1 1.0000 coverage 100.0% (10 of 10) token coverage 0.4000",
    ]


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them(form, run):
    assert run(**{kind: FORMS[form](text) for kind, text in FILES.items()}) == run(**FILES)


def test_header_rows(run):
    headed = {
        "pairs": "a\tb\tscore\n" + FILES["pairs"],
        "classify": "text\tlabel\n" + FILES["classify"],
    }
    assert run(**FILES | headed) == run(**FILES)


def test_no_coverage_is_no_score(run):
    files = {
        "analogy": "a b c d",
        "pairs": "a b 1",
        "classify": "a 1\nb 1\nc 2\nd 2",
        "next_item": "a b",
    }
    assert list(json.loads(run("--json", **files))["headline"].values()) == [None] * 4


def test_restrict_vocab(run):
    assert "(0 of 3)" in run("--restrict-vocab=3", analogy=FILES["analogy"])
    with pytest.raises(UserError, match="applies only to"):
        run("--restrict-vocab=3", classify=FILES["classify"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "nothing to score"),
        ({"pairs": "\n"}, "pairs holds no data"),
        ({"pairs": "a b 1\n\na b high\n"}, "pairs, line 3: 'a b high'"),
        ({"pairs": "a b\na b 1\na b nan\n"}, "pairs, line 3"),
        ({"analogy": ": s\na b c d\na b c\n"}, "analogy, line 3: 'a b c'"),
        ({"analogy": "a b c d\n: s\na b c d\n"}, "analogy, line 1"),
        ({"classify": "a\t1\nb\t1\nc\t2\n"}, "classify, line 3"),
        ({"classify": "a\t1\nb\t1\n"}, "fewer than two classes"),
        ({"next_item": "a,b,c\n"}, "Separate items with spaces"),
    ],
)
def test_mistakes_name_the_file_and_line(files, message, run):
    with pytest.raises(UserError, match=message):
        run(**files)


def test_classes_that_the_vectors_cannot_tell_apart_score_low(run):
    scores = json.loads(run("--json", classify="中国\t1\n" * 10 + "中国\t2\n" * 5))
    assert scores["headline"]["classify:classify"] == pytest.approx(0.4)  # F1s of 0.8 and 0


@pytest.mark.parametrize(("counts", "baseline"), [(np.arange(100, 0, -1), 2 / 3), (None, 1 / 3)])
def test_next_item_beside_popularity(counts, baseline, tmp_path):
    angles = np.linspace(0, 3, 100)  # so that an item's neighbours are the nearest numbers
    items = KeyedVectors.from_arrays(range(100), np.c_[np.cos(angles), np.sin(angles)], counts)
    (tmp_path / "s").write_text("90 50 52 52\n3 10\n80 0\n7 unknown\n9\n")
    (found,) = evaluate(items, [Benchmark("next-item", str(tmp_path / "s"))])["benchmarks"].values()
    assert (found["covered"], found["total"]) == (3, 4)
    assert found["score"] == pytest.approx(2 / 3)
    assert found["popularity"] == pytest.approx(baseline)


def test_files_of_one_name_stay_apart():
    files = [Benchmark("pairs", url) for url in ("en/a.txt", "zh/a.txt", "zh/b.txt.gz")]
    assert list(named(files)) == ["pairs:en/a.txt", "pairs:zh/a.txt", "pairs:b"]


def test_composition_scores_well_only_where_words_mean_their_parts():
    random = np.random.default_rng(0)
    stems = {f"<{n}>": random.standard_normal(30) for n in range(45)}
    words = stems | {a + b: stems[a] + stems[b] for a in stems for b in stems}
    numbers = np.array([*words.values()])
    sound = score_composition(KeyedVectors.from_arrays(words, numbers), words=100)
    shuffled = score_composition(KeyedVectors.from_arrays(words, random.permutation(numbers)), 100)
    assert sound["score"] > 0.85 and sound["coverage"] == 1
    assert shuffled["score"] < 0.2


@pytest.mark.parametrize("separator", ["\t", ",", "; "])
def test_neighbour_precision_counts_the_neighbours_that_share_a_group(tmp_path, separator):
    angles = np.arange(40) / 40
    words = [f"w {number}" for number in range(40)]
    vectors = KeyedVectors.from_arrays(words, np.c_[np.cos(angles), np.sin(angles)])
    groups = [["W 0", "w 1", "w 2", "absent"], ["w 0", "w 39"], ["w 39", "w 38"], ["w 9", "alone"]]
    (tmp_path / "g.txt").write_text("".join(separator.join(group) + "\n" for group in groups))
    found = evaluate(vectors, [Benchmark("synonyms", str(tmp_path / "g.txt"))])["benchmarks"]
    sections = found["synonyms:g"]["sections"]
    assert [(s["score"], s["covered"]) for s in sections.values()] == [(0.2, 3), (0.1, 2)]
