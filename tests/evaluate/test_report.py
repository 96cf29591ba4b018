import json
import shutil
from itertools import combinations

import lxml.html
import numpy as np
import pytest

from tests.evaluate.commands import QUICK, command, prepared
from tests.helpers import planted_sentences
from w2v_core import KeyedVectors
from w2v_core.errors import UserError
from w2v_core.evaluate.projector import write_projector
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.run.job import train_folder
from w2v_core.run.plan import Plan
from w2v_core.store.files import Store
from w2v_core.store.releases import Pointer, publish, release
from w2v_core.store.run_folder import settings_for

HOSTILE = [
    "</script><script>window.hacked=1</script>",
    "<img/src=x/onerror=window.hacked=1>",
    "<!--<script>",
    "{{7*7}}&amp;\"'\\",
    "__proto__",
]
CHINESE = [
    "北京",
    "上海",
    "广州",
    "深圳",
    "天津",
    "重庆",
    "南京",
    "杭州",
    "成都",
    "武汉",
    "西安",
    "苏州",
]
BROWSER_FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Planted topics, of which one is Chinese cities and one holds markup."""
    names = {f"t{t}w{w}": n for t, ns in enumerate((CHINESE, HOSTILE)) for w, n in enumerate(ns)}
    sentences = [[names.get(word, word) for word in words] for words in planted_sentences()]
    folder = prepared(tmp_path_factory.mktemp("<b>"), [*sentences, ["rare", "北京"]])
    command("train", folder, *QUICK, "--window", 20)
    return folder


def report(folder, path, *flags):
    command("report", folder, "--to", path, *flags)
    page = lxml.html.fromstring(path.read_text(encoding="utf-8"))
    return page, json.loads(page.get_element_by_id("data").text)


def test_the_page_holds_every_section_and_corpus_text_stays_text(trained, topic_pairs, tmp_path):
    page, data = report(trained, tmp_path / "report.html", "--pairs", topic_pairs)
    text = {section.get("id"): section.text_content() for section in page.iter("section")}
    assert "Lower --window" in text["diagnosis"]
    assert "pairs:topics" in text["scores"]
    assert "1 rare word" in text["stages"] and "96 words kept" in text["stages"]
    curves = [line.get("points").split() for line in page.iter("polyline")]
    assert len(curves) == 3 and min(map(len, curves)) > 10
    assert set(data["words"]) >= {*HOSTILE, *CHINESE}
    assert len(page.findall(".//script")) == 2
    assert not page.xpath("//*[@src or @href]")


def test_the_map_follows_its_seed_and_keeps_topics_together(trained, tmp_path):
    first, again, other = (
        report(trained, tmp_path / "report.html", "--words", "北京，t5w0", "--seed", seed)[1]
        for seed in (1, 1, 2)
    )
    assert first["places"] == again["places"] != other["places"]
    assert first["words"][: first["chosen"]] == ["北京", "t5w0"]
    distances = np.linalg.norm(np.subtract(first["places"], first["places"][0]), axis=1)
    assert {first["words"][row] for row in distances.argsort()[:6]} <= set(CHINESE)


def test_the_smallest_model_has_a_report(tmp_path):
    folder = prepared(tmp_path, [["a", "b"]] * 6)
    command("train", folder, *QUICK, "--sample", 0, "--epochs", 1, "--vector-size", 1)
    assert np.isfinite(report(folder, tmp_path / "report.html")[1]["places"]).all()


def test_projector_files_hold_each_word_beside_its_vector(trained, tmp_path):
    report(trained, tmp_path / "report.html", "--map-size", 5, "--projector", tmp_path)
    heading, *lines = (tmp_path / "metadata.tsv").read_text(encoding="utf-8").splitlines()
    words = [line.split("\t")[0] for line in lines]
    assert heading == "word\tcount" and len(words) == 96
    expected = KeyedVectors.load(trained)[words]
    np.testing.assert_allclose(np.loadtxt(tmp_path / "vectors.tsv"), expected, rtol=1e-4)
    config = (tmp_path / "projector_config.pbtxt").read_text()
    assert 'tensor_path: "vectors.tsv"' in config and 'metadata_path: "metadata.tsv"' in config


def test_projector_labels_are_no_formulas(tmp_path):
    write_projector(KeyedVectors.from_arrays(["=1+1", "a\tb"], np.eye(2), [2, 1]), Store(tmp_path))
    assert (tmp_path / "metadata.tsv").read_text() == "word\tcount\n'=1+1\t2\na\\tb\t1\n"


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--words 北京,rare", "too rare, with a count of 1"),
        ("--words 北京 --map-size 9", "Keep one"),
        ("--map-size 1", "from 2 to"),
    ],
)
def test_a_faulty_request_is_refused(trained, flags, reason):
    with pytest.raises(UserError, match=reason):
        command("report", trained, *flags.split())


def test_a_folder_with_releases_reports_the_current_one(planted, tmp_path):
    command("train", planted, *QUICK)
    store = Store(planted)
    newer = release(store, Pointer().next_name)
    train_folder(Plan.of(PreparedCorpus(store), settings_for(store, {"vector_size": 16})), newer)
    publish(store, "key", keep=1)
    assert report(planted, tmp_path / "report.html", "--map-size", 5)[1]["size"] == 16


def test_an_untrained_folder_has_no_report(planted):
    with pytest.raises(UserError, match="no trained model"):
        command("report", planted)


@pytest.mark.slow
def test_the_page_works_offline_in_chromium(trained):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    command("report", trained)
    url, vectors, errors, requests = (
        (trained / "report.html").as_uri(),
        KeyedVectors.load(trained),
        [],
        [],
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)

        def labels():
            shown = page.locator("#map text:visible")
            return shown.evaluate_all("all => all.map(label => label.getBoundingClientRect())")

        for word in (*HOSTILE, "北京"):
            page.fill("#query", word)
            found = page.locator("#neighbours button").all_text_contents()
            assert set(found[:11]) == {key for key, _ in vectors.most_similar(word, topn=11)}
        shown_cosine = float(page.locator("#neighbours span").first.text_content())
        assert shown_cosine == pytest.approx(vectors.similarity("北京", found[0]), abs=1e-3)

        page.locator("#neighbours button").first.click()
        assert page.input_value("#query") == found[0]
        page.fill("#query", "州")
        assert set(page.locator("#neighbours button").all_text_contents()) == {
            "广州",
            "杭州",
            "苏州",
        }

        boxes = labels()
        assert len(boxes) > 20
        for a, b in combinations(boxes, 2):
            assert a["right"] <= b["left"] or b["right"] <= a["left"] or abs(a["y"] - b["y"]) > 12
        page.locator("#map").hover()
        page.mouse.wheel(0, -600)
        page.wait_for_function("() => view.zoom > 1")
        assert labels() != boxes

        assert page.evaluate("window.hacked") is None
    assert errors == [] and len(requests) == 1
