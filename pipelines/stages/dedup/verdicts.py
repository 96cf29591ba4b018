"""Decides what goes from one shard, given the earlier text that it may repeat."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa

from pipelines.stages.dedup.cuts import cuts_in
from pipelines.stages.dedup.repeats import Repeats
from pipelines.stages.dedup.shard import PLACE, PLACE_BITS, TextShard
from pipelines.stages.dedup.signatures import Kind
from w2v_core.store.files import StoredFile
from w2v_core.store.manifest import PartWriter
from w2v_core.store.tables import to_bytes

# A part says which rows of its shard to drop and which bytes to cut from others. What each of
# them repeats is kept apart: that changes whenever a file is added in front, and should not make
# the shard be segmented again.
ROWS, ORIGINALS = "rows.arrow", "originals.arrow"
CUTS, CUT_ORIGINALS = "cuts.arrow", "sources.arrow"


def write_verdicts(texts: Sequence[StoredFile], writer: PartWriter, pairs: pa.Table | None) -> None:
    if pairs is None:
        return
    shard = TextShard(writer.store, texts[pairs["copy"][0].as_py() >> PLACE_BITS])
    pairs = pairs.set_column(1, "copy", [pairs["copy"].to_numpy() & PLACE])
    pairs = pairs.sort_by([(name, "ascending") for name in ("distance", "source", "copy")])
    kinds = pairs["kind"].to_numpy()
    exact = pairs.filter(kinds == Kind.EXACT)
    rows = shard.rows_at(exact["copy"].to_numpy()).tolist()
    exact_copies = dict(zip(rows, exact["source"].to_pylist(), strict=True))

    repeats, is_open = Repeats(shard), ~np.isin(shard.rows_at(pairs["copy"].to_numpy()), rows)
    repeats.add_near_copies(pairs.filter(is_open & (kinds == Kind.NEAR)))
    repeats.add_passages(pairs.filter(kinds == Kind.PASSAGE))
    near_copies, cuts = {}, []
    for row in sorted(repeats.originals.keys() - exact_copies.keys()):
        text, original = shard.data[shard.span_of(row)], repeats.originals[row]
        spans = cuts_in(text, repeats.mask[shard.span_of(row)], row in repeats.boilerplate)
        if spans == [(0, len(text))]:
            near_copies[row] = original
        else:
            cuts += [(row, *span, original) for span in spans]

    if dropped := dict(sorted((exact_copies | near_copies).items())):
        is_exact = [row in exact_copies for row in dropped]
        _write(writer, ROWS, row=list(dropped))
        _write(writer, ORIGINALS, original=list(dropped.values()), exact=is_exact)
    if cuts:
        rows, starts, stops, originals = zip(*cuts, strict=True)
        _write(writer, CUTS, row=rows, start=starts, stop=stops)
        _write(writer, CUT_ORIGINALS, original=originals)
    counts = {"exact copy": exact_copies, "near copy": near_copies, "repeated passage": cuts}
    writer.count({reason: len(found) for reason, found in counts.items()}, "dropped: ")


def without_repeats(
    paragraphs: pa.ChunkedArray, dropped: pa.Table | None, cuts: pa.Table | None
) -> list[str]:
    """Carries out a shard's verdicts. A cut leaves a newline, which no window reaches across."""
    kept: list[str] = paragraphs.to_pylist()
    for row in dropped["row"].to_pylist() if dropped else ():
        kept[row] = ""
    for row, its_cuts in groupby(cuts.to_pylist() if cuts else (), itemgetter("row")):
        text = bytearray(kept[row].encode())
        for cut in reversed(list(its_cuts)):
            text[cut["start"] : cut["stop"]] = b"\n"
        kept[row] = text.decode()
    return kept


def _write(writer: PartWriter, suffix: str, **columns: Sequence[int]) -> None:
    writer.write(suffix, to_bytes(pa.table(columns)))
