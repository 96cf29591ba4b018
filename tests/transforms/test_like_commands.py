"""The transforms give what the commands give."""

import apache_beam as beam
import pytest

from pipelines.stages.table import STAGES
from pipelines.transforms import (
    BuildVocabulary,
    Clean,
    CountWords,
    Deduplicate,
    Encode,
    Segment,
    batching,
    dedup,
)
from tests.stages.preparing import prepare, view
from tests.transforms.piping import direct_pipeline, dirty_lines, outputs
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest


@pytest.mark.parametrize(
    ("seed", "flags", "clean", "repeats", "cut"),
    [
        (0, [], {}, {}, {}),
        (
            1,
            ["--no-fold-case", "--dedup", "exact", "--no-drop-numbers", "--segmenter", "char"],
            {"fold_case": False},
            {"dedup": "exact"},
            {"drop_numbers": False, "segmenter": "char"},
        ),
    ],
)
def test_counts_and_counters_equal_those_of_prepare(
    tmp_path, monkeypatch, seed, flags, clean, repeats, cut
):
    (terms := tmp_path / "terms.txt").write_text("ＡＢＣ 3.5\n酒店服务\n", encoding="utf-8")
    text = {"corpus.txt": "\n".join(dirty_lines(seed))}
    folder = prepare(tmp_path, text, "--user-dict", terms, *flags)
    monkeypatch.setattr(batching.OfTexts, "batch_length", 5000)
    pairs, counters = outputs(
        direct_pipeline()
        | beam.io.ReadFromText(str(tmp_path / "in" / "corpus.txt"))
        | Clean(**clean)
        | Deduplicate(**repeats)
        | Segment(user_dict=terms, **cut)
        | CountWords()
    )

    assert sorted(f"{word}\t{count}" for word, count in pairs) == sorted(view(folder, "vocab"))
    stored = {
        (STAGES[stage].title, name): count
        for stage in ("clean", "signatures", "dedup", "segment", "count")
        for name, count in Manifest.load(Store(folder), stage).counters.items()
    }
    assert counters.pop(("Deduplicate", "bytes shuffled"))
    if seed == 0:
        assert stored["Deduplicate", "dropped: near copy"]
        assert stored["Deduplicate", "dropped: repeated passage"]
        # What lies on each side of a cut reaches `Segment` as a paragraph of its own.
        assert counters.pop(("Segment", "paragraphs read")) >= stored.pop(
            ("Segment", "paragraphs read")
        )
    assert counters == stored


def test_the_first_of_exact_copies_stays_across_many_shards(monkeypatch):
    monkeypatch.setattr(dedup, "UNIT_BYTES", 100)  # enough shards for bundles of two
    monkeypatch.setattr(dedup._TextPieces, "batch_length", 50)
    lines = [f"paragraph {number * number % 401}" for number in range(900)]
    created = direct_pipeline() | beam.Create(lines)
    kept, _ = outputs(created | Deduplicate(dedup="exact"))
    assert sorted(kept) == sorted(set(lines))


def test_a_vocabulary_adds_up_counts_from_several_sources_and_encodes():
    pipeline = direct_pipeline()
    counts = pipeline | "Counts" >> beam.Create(
        [("b", 2), ("a", 2), ("c", 9), ("d", 1), ("a", 1), ("e", 3)]
    )
    vocabulary = counts | BuildVocabulary(min_count=2, max_vocab=3)
    sentences = pipeline | beam.Create([["a", "x", "c"], [], ["b"], [""], ["e", "e"]])
    ids, counters = outputs(sentences | Encode(vocabulary))
    assert sorted(ids) == [[1, 0], [2, 2]]
    assert counters["BuildVocabulary", "words kept"] == 3
    assert counters["Encode", "dropped: rare word"] == 2


def test_a_text_of_many_lines_is_cleaned_as_a_tables_cell_is():
    page = "One <b>Line</b>\r\n<script>\nvar a = 1;\n</script>\n\nAnd Another"
    texts = direct_pipeline() | beam.Impulse() | beam.Map(lambda _: page)
    assert outputs(texts | Clean())[0] == ["one line", "and another"]


def test_without_clean_text_is_cut_as_it_is():
    texts = direct_pipeline() | beam.Create(["Big\fCats\tpurr. 北京欢迎你", "", "..."])
    assert sorted(outputs(texts | Segment())[0]) == [
        ["Big", "Cats", "purr"],
        ["北京", "欢迎", "你"],
    ]


def test_no_text_gives_no_counts():
    nothing = direct_pipeline() | beam.Create([]).with_output_types(str)
    assert outputs(nothing | Clean() | Deduplicate() | Segment() | CountWords())[0] == []


def test_lines_are_compared_and_not_whole_elements():
    texts = direct_pipeline() | beam.Create(["red fox", "red fox\nhen\n\nred fox"])
    assert sorted(outputs(texts | Deduplicate(dedup="exact"))[0]) == ["hen", "red fox"]
