"""A Beam pipeline of your own that ends in a folder for `w2v train`.

    python examples/beam_pipeline.py 'reviews/*.jsonl' run [Beam's options]
    w2v train run

Each input line is a JSON object with a "text". Any other Beam source of strings would do.
"""

import argparse
import json
import re

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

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

ORDER_NUMBER = re.compile(r"\bord\d{6,}\b")


def mask_orders(paragraph: str) -> str:
    """Our own step. Notices that differ only in this number then count as copies."""
    return ORDER_NUMBER.sub("order_number", paragraph)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("input", help="a pattern of JSON Lines files")
    parser.add_argument("output", help="the folder to write")
    args, beam_flags = parser.parse_known_args()

    with beam.Pipeline(options=PipelineOptions(beam_flags)) as pipeline:
        sentences = (
            pipeline
            | beam.io.ReadFromText(args.input)
            | "Take the text" >> beam.Map(lambda line: json.loads(line)["text"])
            | Clean()
            | "Mask orders" >> beam.Map(mask_orders)
            | Deduplicate()
            | Segment()
        )
        vocabulary = sentences | CountWords() | BuildVocabulary(min_count=3)
        sentences | Encode(vocabulary) | EmitRecords(window=5) | WriteRecords(args.output)


if __name__ == "__main__":
    main()
