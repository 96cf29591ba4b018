import json

from pipelines.readers import limits
from tests.evaluate.commands import logged
from tests.helpers import call, planted_sentences, write_sentences


def test_each_rule_that_removes_most_of_a_file_is_named(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(limits, "UNIT_BYTES", limits.BLOCK_BYTES)
    corpus, sentences = tmp_path / "in", planted_sentences(12_000)
    # Its last range is all repeats, but the file as a whole is not.
    write_sentences(corpus / "a-sound.txt", sentences + sentences[:6000])
    write_sentences(corpus / "copy.txt", sentences[:100])
    write_sentences(corpus / "figures.txt", [["sum", f"{n}.5", "17.5", "3.5"] for n in range(50)])
    write_sentences(corpus / "links.txt", [[f"w{n}", "https://a.org/long/path"] for n in range(9)])
    (corpus / "page.jsonl").write_text(json.dumps({"text": "Hi <style>\np { x: y }\n</style>"}))
    (corpus / ".DS_Store").write_bytes(bytes(range(256)))
    call("prepare", corpus, "-o", tmp_path / "run", "--records", "live", "--epochs", 1)
    assert "diagnosis (lost text)" in caplog.text
    call("train", tmp_path / "run")
    said = dict(logged(tmp_path / "run")[-1].findings)["lost text"].replace(f"{corpus}/", "")
    assert "--dedup removed 100% of copy.txt. To" in said
    assert "--drop-numbers removed 75% of figures.txt. To keep that text, give --no-drop" in said
    assert "--strip-urls removed 85% of links.txt." in said
    assert "(script, style or comment): 87% of page.jsonl." in said
    assert said.count("% of") == 4


def test_a_vocabulary_that_loses_most_tokens_is_named(tmp_path):
    rare = [[f"once{n}", f"only{n}", "t0w0"] for n in range(5000)]
    corpus = write_sentences(tmp_path / "a.txt", planted_sentences(300) + rare)
    call("prepare", corpus, "-o", tmp_path / "run", "--pretokenized", "--records", "live")
    call("train", tmp_path / "run")
    assert "Lower --min-count" in dict(logged(tmp_path / "run")[-1].findings)["lost text"]
