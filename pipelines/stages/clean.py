"""Turns what was read into shards: of clean paragraphs, or of sequences or rows as they are."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.readers import Note, Rows, Sequences, SetAside, Texts
from pipelines.readers.pieces import HIDDEN, OWN_OUTPUT, Piece, file_of
from w2v_core.config import Settings
from w2v_core.store.losses import READ
from w2v_core.text.bulk_clean import BulkCleaner
from w2v_core.text.shards import TokenShard

# The kinds of shard, named by the suffix of their files.
TEXT, TOKENS, ROWS, DROPPED = "text.arrow", "tokens.arrow", "rows.arrow", "dropped.arrow"
SHOWN_CHARACTERS = 500  # of a dropped record
NEVER_INPUT = {HIDDEN, OWN_OUTPUT}  # leaving these out loses nothing


class ShardBuilder:
    """Cleans the pieces that it is given, and gathers them until `take` is called."""

    def __init__(self, settings: Settings) -> None:
        self._clean, self._pretokenized = BulkCleaner(settings), settings.pretokenized
        self._paragraphs: list[pa.Table] = []
        self._sequences: list[pa.ListArray] = []
        self._rows: list[pa.Table] = []
        self._dropped: list[dict[str, str]] = []
        self.counters = Counter[str]()
        self.notes: list[str] = []
        self.tallies: dict[str, Counter[str]] = defaultdict(Counter)
        self.lengths = Counter[str]()  # rows so far, by kind of shard

    def add(self, piece: Piece) -> None:
        match piece:
            case Texts() if self._pretokenized:
                self._add_sequences(pc.utf8_split_whitespace(pa.array(piece.texts, pa.string())))
                self._tally(piece.source, {READ: sum(map(len, piece.texts))})
            case Texts():
                self._add_paragraphs(piece)
            case Sequences():
                self._add_sequences(piece.tokens)
                self._tally(piece.source, {READ: piece.tokens.nbytes})
            case Rows():
                self._add_rows(piece.table)
                self._tally(piece.source, {READ: piece.table.nbytes})
            case SetAside():
                self._drop(piece)
                if piece.reason not in NEVER_INPUT:
                    size = len(piece.text) or 1
                    self._tally(piece.place, {READ: size, piece.reason: size})
            case Note():
                self.notes.append(piece.message)

    def add_cleaned(self, kind: str, table: pa.Table) -> None:
        """Takes rows of an earlier shard."""
        if kind == TEXT:
            sources = table["source"].cast(pa.string()).dictionary_encode()  # only those in use
            self._add_clean(table.set_column(0, "source", sources))
        elif kind == TOKENS:
            self._add_sequences(table["tokens"].combine_chunks())
        elif kind == ROWS:
            self._add_rows(table)
        else:
            for record in table.to_pylist():
                self._drop(SetAside(**record))

    def take(self) -> dict[str, pa.Table]:
        """A shard of each kind that has had rows since the last call."""
        shards = dict(self._shards())
        self.counters.update({f"changed by {rule}": n for rule, n in self._clean.changed.items()})
        self._clean.changed.clear()
        for pending in (self._paragraphs, self._sequences, self._rows, self._dropped):
            pending.clear()
        return shards

    def _shards(self) -> Iterator[tuple[str, pa.Table]]:
        if any(self._paragraphs):
            yield TEXT, pa.concat_tables(self._paragraphs)
        if self._sequences:
            shard = TokenShard.from_lists(pa.concat_arrays(self._sequences))
            self._count("sequences kept", len(shard.sentences))
            yield TOKENS, shard.to_table()
        if self._rows:
            yield ROWS, pa.concat_tables(self._rows)
        if self._dropped:
            yield DROPPED, pa.Table.from_pylist(self._dropped)

    def _add_paragraphs(self, texts: Texts) -> None:
        cleaned, numbers = self._clean.all(texts.texts), np.array(texts.numbers, np.int64)
        is_kept = pc.binary_length(cleaned).to_numpy() > 0
        for row in np.flatnonzero(~is_kept).tolist():
            if (raw := texts.texts[row]).strip():
                self._drop(SetAside(f"{texts.source} {numbers[row]}", "emptied by cleaning", raw))
        kept = cleaned if is_kept.all() else cleaned.filter(is_kept)
        self._tally(texts.source, {READ: sum(map(len, texts.texts)), **self._clean.removed})
        self._clean.removed.clear()
        source = pa.DictionaryArray.from_arrays(np.zeros(len(kept), np.int32), [texts.source])
        columns = [source, pa.array(numbers[is_kept]), kept]
        self._add_clean(pa.table(columns, ["source", "number", "text"]))

    def _add_clean(self, paragraphs: pa.Table) -> None:
        self._paragraphs.append(paragraphs)
        self._count("paragraphs kept", len(paragraphs))
        self.lengths[TEXT] += len(paragraphs)

    def _add_sequences(self, tokens: pa.ListArray) -> None:
        self._sequences.append(tokens.cast(pa.list_(pa.string())))
        # A shard leaves out the sequences that have no token.
        is_token = pc.not_equal(self._sequences[-1].flatten(), "")
        self.lengths[TOKENS] += len(pc.list_parent_indices(tokens).filter(is_token).unique())

    def _add_rows(self, rows: pa.Table) -> None:
        if rows:
            self._rows.append(rows)
        self._count("rows kept", len(rows))
        self.lengths[ROWS] += len(rows)

    def _drop(self, record: SetAside) -> None:
        text = record.text[:SHOWN_CHARACTERS].encode(errors="replace").decode()
        self._dropped.append({"place": record.place, "reason": record.reason, "text": text})
        self._count(f"dropped: {record.reason}", 1)
        self.lengths[DROPPED] += 1

    def _count(self, fate: str, records: int) -> None:
        self.counters.update({"records read": records, fate: records})

    def _tally(self, place: str, characters: Mapping[str, int]) -> None:
        self.tallies[file_of(place)].update(characters)
