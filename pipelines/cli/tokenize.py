"""w2v tokenize: new text, cut as a model's corpus was, a sentence a line."""

import argparse
import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import TypeAlias

import pyarrow as pa

from pipelines.readers import Note, Sequences, SetAside, Texts, list_files, plan_units, read_unit
from pipelines.readers.pieces import Piece
from pipelines.readers.stdin import read_stdin
from pipelines.runners.pool import start_pool
from w2v_core.config import FIELDS, Settings, flag
from w2v_core.system.terminal import print_lines
from w2v_core.system.threads import map_ahead
from w2v_core.text.rules import TextRules
from w2v_core.text.shards import TokenShard
from w2v_core.vectors.keyed_vectors import KeyedVectors
from w2v_core.vectors.tokens import tokenizer_for, warn_of_missing_rules

log = logging.getLogger(__name__)

FLAGS = {"encoding": "NAME", "text_field": "NAME", "lists": None, "workers": "N"}  # with metavars
BATCH_CHARS = 2**20  # the tokenizer works once for each distinct word, so large batches pay
FEWEST_BATCHES_FOR_POOL = 8  # fewer are cut in the time that worker processes take to start

Batch: TypeAlias = list[str] | pa.ListArray  # paragraphs to cut, or a table's own lists of tokens


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="run folder, model folder or vector file")
    file_help = "file, folder, glob or URL (default: stdin, as plain UTF-8 text)"
    add("file", metavar="FILE", nargs="?", default="-", help=file_help)
    for name, metavar in FLAGS.items():
        kind, about = type(FIELDS[name].default), FIELDS[name].metadata
        choices = about["choices"] or None
        add(flag(name), type=kind, choices=choices, metavar=metavar, help=about["help"])


def main(args: argparse.Namespace) -> None:
    settings = Settings.of({name: getattr(args, name) for name in FLAGS})
    vectors = KeyedVectors.load(args.model)
    if vectors.vector_file:
        warn_of_missing_rules(vectors.vector_file)
    if rules := vectors.rules:  # readers remove the scripts that span lines
        settings = replace(settings, strip_html=rules.settings.strip_html)
    else:
        settings = replace(settings, pretokenized=True)

    cut = partial(_sentences, rules)
    if args.file == "-":  # whatever has arrived is answered at once
        results: Iterable[list[str]] = map(cut, _batches(read_stdin(settings), size=1))
    else:
        units = plan_units(list_files([args.file], exclude=os.devnull), settings)
        pieces = (piece for unit in units for piece in read_unit(unit, settings))
        results = _map_in_order(cut, _batches(pieces, BATCH_CHARS), settings.worker_count)
    for sentences in results:
        print_lines(sentences)
        sys.stdout.flush()


def _batches(pieces: Iterable[Piece], size: int) -> Iterator[Batch]:
    """Gathers paragraphs until they have `size` characters, and logs what the readers report."""
    paragraphs: list[str] = []
    characters, notes, left_out = 0, set[str](), Counter[str]()
    for piece in pieces:
        match piece:
            case Texts():
                paragraphs += piece.texts
                characters += sum(map(len, piece.texts))
            case SetAside():
                left_out[piece.reason] += 1
                if left_out[piece.reason] == 1:
                    log.warning("Left out (%s): %s", piece.reason, piece.place)
            case Note() if piece.message not in notes:
                notes.add(piece.message)
                log.info("%s", piece.message)
        if paragraphs and (characters >= size or isinstance(piece, Sequences)):
            yield paragraphs
            paragraphs, characters = [], 0
        if isinstance(piece, Sequences):
            yield piece.tokens
    if paragraphs:
        yield paragraphs
    for reason, count in left_out.items():
        if count > 1:
            log.warning("Left out (%s): %s more", reason, f"{count - 1:,}")


def _sentences(rules: TextRules | None, batch: Batch) -> list[str]:
    """Each sentence of the batch, with spaces between its tokens."""
    if not isinstance(batch, list):
        return TokenShard.from_lists(batch).to_lines()
    if rules:
        return tokenizer_for(rules).cut(batch).to_lines()
    return [" ".join(tokens) for tokens in map(str.split, batch) if tokens]


def _map_in_order(
    cut: Callable[[Batch], list[str]], batches: Iterator[Batch], workers: int
) -> Iterator[list[str]]:
    """`map`, on all cores if the input is large."""
    first = list(islice(batches, FEWEST_BATCHES_FOR_POOL))
    if workers == 1 or len(first) < FEWEST_BATCHES_FOR_POOL:
        yield from map(cut, chain(first, batches))
        return
    with start_pool(workers) as pool:
        yield from map_ahead(pool, cut, chain(first, batches), 2 * workers)
