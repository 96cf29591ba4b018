"""Print the nearest neighbours of words, or answer an analogy such as `北京 - 中国 + 日本`."""

import argparse
import logging
import re
from functools import partial

import numpy as np

from w2v_core.errors import UserError
from w2v_core.store.files import Store
from w2v_core.system.terminal import print_row, unescaped
from w2v_core.vectors.compose import compose
from w2v_core.vectors.geometry import unit
from w2v_core.vectors.keyed_vectors import KeyedVectors
from w2v_core.vectors.missing import is_removed, why_missing
from w2v_core.vectors.table import Key

SIGNS = {"+": 1, "-": -1, "＋": 1, "－": -1, "−": -1}
_SIGN = "|".join(map(re.escape, SIGNS))
Query = list[str]  # words with a sign between each two


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="run folder, model folder or vector file")
    add("words", metavar="WORD", nargs="*", help="a word, or an analogy: b - a + c")
    add("--topn", type=int, default=10, metavar="N", help="neighbours to give (default 10)")
    add(
        "--compose", action=argparse.BooleanOptionalAction,
        help="compose unknown words from their characters (default: if the model has subwords)",
    )  # fmt: skip
    add("--allow", metavar="FILE", help="give only the keys in this file, one a line")
    add("--deny", metavar="FILE", help="never give the keys in this file")
    add("--table", metavar="FILE", help="write every key's neighbours, as .tsv, .csv or .parquet")


def main(args: argparse.Namespace) -> None:
    if args.topn < 1:
        raise UserError(f"--topn must be at least 1, not {args.topn}.")
    if bool(args.words) == bool(args.table):
        raise UserError("Give either words to look up, or --table FILE for all of them.")
    if args.table and args.compose:
        raise UserError("--table covers known words only. Leave --compose out.")
    if args.table:
        from pipelines.workflows.targets import require_free

        require_free([args.table], args.model, [args.allow, args.deny])
    vectors = KeyedVectors.load(args.model)
    vectors.composes = False  # here a composed word is always marked
    allow = _listed(vectors, args.allow) if args.allow else None
    deny = _listed(vectors, args.deny) if args.deny else []
    if args.table:
        vectors.save_neighbours(args.table, args.topn, allow=allow, deny=deny)
        return

    queries, failures = _queries(vectors, args.words), []
    for query in queries:
        keys = [_key(vectors, word) for word in query[::2]]
        if unknown := [key for key in keys if not _has_vector(vectors, key, args.compose)]:
            failures += [_explain(vectors, str(key), args.model) for key in unknown]
            continue
        terms = [vectors.get_or_compose(key) for key in keys]
        signs = [SIGNS[sign] for sign in ["+", *query[1::2]]]
        target = np.dot(signs, [unit(term.vector) for term in terms])
        (found,) = vectors.most_similar_batch([target], args.topn, allow=allow, deny=deny + keys)
        marks = [f"(composed from {' '.join(term.pieces)})" for term in terms if term.is_composed]
        if marks or len(queries) > 1:
            print_row(" ".join(["#", *query, *marks]))
        for key, cosine in found:
            print_row(key, f"{cosine:.4f}")
    if failures:
        raise UserError("\n".join(failures))


def _queries(vectors: KeyedVectors, arguments: list[str]) -> list[Query]:
    """Signs join the words around them. Any other word starts a new query."""
    queries: list[Query] = []
    for token in (token for argument in arguments for token in _split(vectors, argument)):
        awaits_word = bool(queries) and len(queries[-1]) % 2 == 0
        if awaits_word or (queries and token in SIGNS):
            queries[-1].append(token)
        else:
            queries.append([token])
    if len(queries[-1]) % 2 == 0:
        raise UserError(f"`{' '.join(queries[-1])}` ends with a sign. Put a word after it.")
    return queries


def _split(vectors: KeyedVectors, argument: str) -> list[str]:
    """Signs need spaces around them, unless a plus shows that `a-b+c` is no hyphenated word."""
    tokens = re.split(rf"\s+({_SIGN})\s+", argument.strip())
    if len(tokens) == 1 and re.search("[+＋]", argument):
        tokens = re.split(rf"\s*({_SIGN})\s*", argument.strip())
    return tokens if all(tokens) and argument not in vectors else [argument]


def _key(vectors: KeyedVectors, word: str) -> Key:
    """A command line has only text, but keys may be integers, or have been printed escaped."""
    if "\\" in word and word not in vectors and unescaped(word) in vectors:
        return unescaped(word)
    is_integer_key = word not in vectors and re.fullmatch(r"-?\d+", word) and int(word) in vectors
    return int(word) if is_integer_key else word


def _has_vector(vectors: KeyedVectors, key: Key, may_compose: bool | None) -> bool:
    if key in vectors:
        return True
    if may_compose is None:
        may_compose = bool(vectors.subwords) and not is_removed(vectors, str(key))
    return may_compose and compose(vectors, str(key)) is not None


def _listed(vectors: KeyedVectors, url: str) -> list[Key]:
    from w2v_core.text.decoding import read_text  # imports an encoding detector

    keys = [_key(vectors, line.strip()) for line in read_text(url).splitlines()]
    if not any(key in vectors for key in keys):
        logging.getLogger(__name__).warning("No line of %s is a key. Write one key a line.", url)
    return keys


def _explain(vectors: KeyedVectors, word: str, model: str) -> str:
    from w2v_core.records.counts import corpus_count  # imports Arrow

    store = Store(model)
    if not store.fs.isdir(store.root):
        return why_missing(vectors, word)
    return why_missing(vectors, word, partial(corpus_count, store))
