"""Decides what goes from one shard, given the earlier text that it may repeat."""

from collections.abc import Mapping
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipelines.stages.dedup.cuts import cuts_in
from pipelines.stages.dedup.repeats import Repeats
from pipelines.stages.dedup.shard import PLACE, PLACE_BITS, LoadShard, TextShard
from pipelines.stages.dedup.signatures import Kind
from pipelines.stages.routing import route
from w2v_core.text.arrow_text import with_rows

# A shard's verdicts say which rows to drop and which bytes to cut from others. What each of them
# repeats is kept apart: that changes whenever a file is added in front, and should not make the
# shard be segmented again. Each table is named by the suffix of its file.
ROWS, ORIGINALS = "rows.arrow", "originals.arrow"
CUTS, CUT_ORIGINALS = "cuts.arrow", "sources.arrow"


class Verdicts(NamedTuple):
    tables: dict[str, pa.Table]
    counters: dict[str, int]


def decide(pairs: pa.Table | None, load: LoadShard) -> dict[int, Verdicts]:
    """By number, the verdicts on those shards of a bundle that were sent any earlier text."""
    by_shard = route(pairs, pairs["copy"].to_numpy() >> PLACE_BITS) if pairs else ()
    return {number: _verdicts(load(number), its_pairs) for number, its_pairs in by_shard}


def _verdicts(shard: TextShard, pairs: pa.Table) -> Verdicts:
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

    tables = {}
    if dropped := dict(sorted((exact_copies | near_copies).items())):
        is_exact = [row in exact_copies for row in dropped]
        tables[ROWS] = pa.table({"row": list(dropped)})
        tables[ORIGINALS] = pa.table({"original": list(dropped.values()), "exact": is_exact})
    if cuts:
        rows, starts, stops, originals = zip(*cuts, strict=True)
        tables[CUTS] = pa.table({"row": rows, "start": starts, "stop": stops})
        tables[CUT_ORIGINALS] = pa.table({"original": originals})
    found = {"exact copy": exact_copies, "near copy": near_copies, "repeated passage": cuts}
    return Verdicts(tables, {f"dropped: {reason}": len(each) for reason, each in found.items()})


def without_repeats(paragraphs: pa.ChunkedArray, verdicts: Mapping[str, pa.Table]) -> pa.Array:
    """Carries out a shard's verdicts. A cut leaves a newline, which no window reaches across."""
    whole, dropped, cuts = paragraphs.combine_chunks(), verdicts.get(ROWS), verdicts.get(CUTS)
    left = dict.fromkeys(dropped["row"].to_pylist() if dropped else (), "")
    for row, its_cuts in groupby(cuts.to_pylist() if cuts else (), itemgetter("row")):
        text = bytearray(whole[row].as_buffer())
        for cut in reversed(list(its_cuts)):
            text[cut["start"] : cut["stop"]] = b"\n"
        left[row] = text.decode()
    return with_rows(whole, left)
