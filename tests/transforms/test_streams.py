"""The steps that keep no state work on an unbounded, windowed collection."""

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing import test_stream
from apache_beam.transforms.window import FixedWindows, SlidingWindows, TimestampedValue

from pipelines.transforms import (
    BuildVocabulary,
    Clean,
    CountWords,
    Deduplicate,
    EmitRecords,
    Encode,
    Segment,
    WriteRecords,
)
from tests.stages.preparing import prepare
from tests.transforms.piping import outputs
from w2v_core.errors import UserError


def stream(windows=None):
    first = [("<b>Red</b> fox. Red hen", 1), ("<br>", 2), ("Owl", 3), ("北京 fox", 12)]
    events = (
        test_stream.TestStream()
        .add_elements([TimestampedValue(*event) for event in first])
        .advance_watermark_to(15)
        .add_elements([TimestampedValue("FOX", 17)])
        .advance_watermark_to_infinity()
    )
    pipeline = beam.Pipeline("BundleBasedDirectRunner", PipelineOptions(["--streaming"]))
    return pipeline | events | beam.WindowInto(windows or FixedWindows(10))


def placed(element, time=beam.DoFn.TimestampParam, window=beam.DoFn.WindowParam):
    return int(window.start), int(time), element


def test_sentences_keep_their_time_and_window():
    sentences, counters = outputs(stream() | Clean() | Segment() | beam.Map(placed))
    assert sorted(sentences) == [
        (0, 1, ["red", "fox"]),
        (0, 1, ["red", "hen"]),
        (0, 3, ["owl"]),
        (10, 12, ["北京", "fox"]),
        (10, 17, ["fox"]),
    ]
    assert counters["Clean", "dropped: emptied by cleaning"] == 1


def test_words_are_counted_in_each_of_their_windows():
    counts = stream(SlidingWindows(20, 10)) | Clean() | Segment() | CountWords()
    pairs, _ = outputs(counts | beam.Map(placed))
    foxes = {start: count for start, _, (word, count) in pairs if word == "fox"}
    assert foxes == {-10: 1, 0: 3, 10: 2}


def test_a_stream_is_encoded_with_the_vocabulary_of_a_folder(tmp_path):
    folder = prepare(tmp_path, {"a.txt": "fox red fox"}, "--pretokenized")
    ids, _ = outputs(stream() | Clean() | Segment() | Encode(folder) | beam.Map(placed))
    assert sorted(ids) == [(0, 1, [1]), (0, 1, [1, 0]), (10, 12, [0]), (10, 17, [0])]


@pytest.mark.parametrize(
    "step", [Deduplicate(), BuildVocabulary(), EmitRecords(), WriteRecords("x")]
)
def test_the_others_refuse_a_stream(step):
    with pytest.raises(UserError, match=f"{type(step).__name__} needs the whole corpus"):
        stream() | beam.Map(lambda each: each).with_output_types(beam.typehints.Any) | step
