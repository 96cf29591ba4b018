"""w2v inspect: what each stage made of the corpus, a line an item."""

import argparse
from collections.abc import Iterator
from itertools import islice

from pipelines.stages.clean import DROPPED, TEXT
from pipelines.stages.stored.count import stored_shards
from pipelines.stages.stored.removed import removed
from w2v_core.errors import UserError
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.defaults import fit_defaults
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest
from w2v_core.store.run_folder import require_run_folder, require_settings, settings_for
from w2v_core.store.tables import from_bytes
from w2v_core.system.terminal import print_row
from w2v_core.system.urls import masked
from w2v_core.text.joining import Joiner
from w2v_core.text.phrasebook import Phrasebook, spelling


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("view", choices=VIEWS)
    parser.add_argument("--limit", type=int, metavar="N", help="print at most this many lines")


def main(args: argparse.Namespace) -> None:
    if args.limit is not None and args.limit < 0:
        raise UserError(f"--limit must be at least 0, not {args.limit}.")
    store = Store(args.folder)
    require_run_folder(store)
    for columns in islice(VIEWS[args.view](store), args.limit):
        print_row(*columns)


def _vocabulary(store: Store) -> Iterator[tuple[str, ...]]:
    vocabulary = PreparedCorpus(store).vocabulary
    return zip(vocabulary.words, map(str, vocabulary.counts), strict=True)


def _sentences(store: Store) -> Iterator[tuple[str, ...]]:
    shards = stored_shards(store)
    if Manifest.load(store, "phrases"):
        shards = map(Joiner(_phrasebook(PreparedCorpus(store))).apply, shards)
    return ((line,) for shard in shards for line in shard.to_lines())


def _phrases(store: Store) -> Iterator[tuple[str, ...]]:
    """Phrase, count and score, the most frequent first."""
    prepared = _with_phrases(store)
    scores = {spelling(entry): score for entry, score in _phrasebook(prepared).scored().items()}
    counted = zip(prepared.vocabulary.words, prepared.vocabulary.counts, strict=True)
    return ((key, str(count), f"{scores[key]:.2f}") for key, count in counted if key in scores)


def _accidents(store: Store) -> Iterator[tuple[str, ...]]:
    """What the segmenter made up, and the words that it is split into."""
    return ((spelling(entry), entry) for entry in _phrasebook(_with_phrases(store)).accidents)


def _with_phrases(store: Store) -> PreparedCorpus:
    prepared = PreparedCorpus(store)
    if not Manifest.load(store, "phrases"):
        raise UserError(
            f"{store.url} was prepared without phrases. Give `w2v run` raw text and --phrases."
        )
    return prepared


def _phrasebook(prepared: PreparedCorpus) -> Phrasebook:
    return prepared.rules.phrasebook if prepared.rules else Phrasebook()


def _records(store: Store) -> Iterator[tuple[str, ...]]:
    """Context, target and negatives. Live records are drawn as the trainer would draw them."""
    from w2v_core.records.source import RecordSource  # loads Numba
    from w2v_core.records.stored import StoredRecords

    require_settings(store)
    prepared = PreparedCorpus(store)
    words, counts = prepared.vocabulary.words, prepared.vocabulary.counts
    if prepared.rules:
        words = [word.replace(" ", "_") for word in words]
    settings = fit_defaults(settings_for(store, {}), counts)
    source = RecordSource(prepared.corpus(), settings, StoredRecords.find(prepared, settings))
    for epoch in range(settings.epochs):
        for shard in range(len(prepared.shards)):
            draw = source.open(epoch, shard)
            for batch in range(draw.batch_count):
                context, offsets, targets, negatives = draw.records(range(batch, batch + 1))
                for row, target in enumerate(targets):
                    columns = context[offsets[row] : offsets[row + 1]], [target], negatives[row]
                    yield tuple(" ".join(words[i] for i in ids) for ids in columns)


def _dropped(store: Store) -> Iterator[tuple[str, ...]]:
    """Reason, place and text; for a copy, also the place and text of the paragraph that stayed."""
    cleaned = _committed(store, "clean")
    for file in cleaned.files(DROPPED):
        for record in from_bytes(store.read(file)).to_pylist():
            yield record["reason"], masked(record["place"]), record["text"]
    texts = cleaned.files(TEXT)
    if texts and len((verdicts := _committed(store, "dedup")).parts) == len(texts):
        yield from removed(store, texts, verdicts)


def _committed(store: Store, stage: str) -> Manifest:
    manifest = Manifest.load(store, stage)
    if manifest is None:
        raise UserError(
            f"{store.url} has no {stage} stage. Run `w2v prepare` first; a pipeline of your own "
            "keeps no dropped text."
        )
    return manifest


VIEWS = {
    "vocab": _vocabulary,
    "phrases": _phrases,
    "accidents": _accidents,
    "sentences": _sentences,
    "records": _records,
    "dropped": _dropped,
}
