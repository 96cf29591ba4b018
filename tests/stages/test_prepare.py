import logging

import numpy as np
import pytest

from tests.helpers import call, stage_files, write_sentences
from tests.stages.preparing import prepare, view
from w2v_core.errors import UserError
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest


def test_vocabulary_is_exact_with_a_fixed_tie_break(tmp_path):
    files = {"a.txt": "b a 007 7 A\nb a c c c\nb a 007 7 A\n"}
    folder = prepare(tmp_path, files, "--pretokenized", "--max-vocab", 5)
    assert view(folder, "vocab") == ["a\t3", "b\t3", "c\t3", "007\t2", "7\t2"]
    with pytest.raises(UserError, match="0 of the 6 distinct words reach --min-count 9"):
        prepare(tmp_path, {}, "--min-count", 9)


def test_output_is_the_same_for_any_number_of_workers(tmp_path):
    ids = np.random.default_rng(0).zipf(1.3, 1_300_000) % 20_000
    write_sentences(tmp_path / "one-line.txt", [[f"word{i}" for i in ids]])  # two work units
    for workers in (1, 3):
        folder = tmp_path / str(workers)
        call("prepare", tmp_path / "one-line.txt", "-o", folder, "--workers", workers)
        call("emit", folder, "--epochs", 2, "--workers", workers)
    assert len(stage_files(folder, "ids")) > 1
    for stage in ("vocab", "ids", "records"):
        assert stage_files(tmp_path / "1", stage) == stage_files(tmp_path / "3", stage)
    vocabulary = PreparedCorpus(Store(folder)).vocabulary
    expected = {f"word{i}": n for i, n in enumerate(np.bincount(ids)) if n >= 5}
    assert dict(zip(vocabulary.words, vocabulary.counts, strict=True)) == expected
    counters = Manifest.load(Store(folder), "records").counters
    dropped = sum(n for name, n in counters.items() if name.startswith("dropped"))
    assert (
        counters["tokens read"] == counters["records kept"] + dropped == 2 * sum(expected.values())
    )


def test_a_second_run_does_only_what_is_left(tmp_path, caplog):
    def stages_run(*flags):
        caplog.clear()
        with caplog.at_level(logging.INFO, "pipelines"):
            prepare(tmp_path, {}, *flags)
        return [message.split()[0] for message in caplog.messages if " s): " in message]

    folder, terms = prepare(tmp_path, {"a.txt": "我爱魑魅计算。我爱北京\n"}), tmp_path / "terms.txt"
    assert stages_run() == stages_run("--window", 3) == []
    assert stages_run("--min-count", 2) == ["vocab", "ids"]
    terms.write_text("魑魅计算\n", encoding="gbk")
    assert stages_run("--user-dict", terms) == ["segment", "phrases", "count", "vocab", "ids"]
    assert view(folder, "sentences")[0] == "我 爱 魑魅计算"
    terms.write_text("爱魑魅计算\n", encoding="utf-8-sig")  # the content counts, not the name
    assert stages_run()[0] == "segment"
    assert len(list((folder / "segment").iterdir())) == 1
