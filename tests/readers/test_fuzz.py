"""Damages each kind of file at random, and checks that what is then read can be trusted."""

import gzip
import io
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.readers import Rows, Sequences, Texts
from tests.readers import test_markup as markup
from tests.readers.reading import PROSE, TEXT, pieces, save
from tests.readers.test_containers import PACKERS
from tests.readers.test_tables import RECORDS, TABLES
from tests.readers.test_times import EVENTS, MOMENT, SPELLINGS
from w2v_core.errors import UserError

pq.write_table(pa.Table.from_pylist(RECORDS), PARQUET := io.BytesIO())
LOG = "user,item,time\n" + "".join(f'u,i{n},"{time}"\n' for n, time in enumerate(SPELLINGS))
BASKETS = [[f"a{n}", f"b{n}", f"c{n}"] for n in range(20)]
# Each file's bytes, and the records in it.
SAMPLES = {
    "a.txt": (TEXT.encode(), PROSE),
    "gbk.txt": (TEXT.encode("gbk"), PROSE),
    **{name: (content.encode(), PROSE) for name, content in TABLES.items()},
    **{f"a.{suffix}": (pack(TEXT.encode()), PROSE) for suffix, pack in PACKERS.items()},
    "a.parquet": (PARQUET.getvalue(), PROSE),
    "a.csv.gz": (gzip.compress(TABLES["clean.csv"].encode("utf-16"), mtime=0), PROSE),
    "a.html": (markup.PAGE.encode("gbk"), ["Headline", *PROSE, "Short one"]),
    "a.xml": (markup.RSS.encode(), ["R&D news", PROSE[0], *PROSE]),
    "a.dat": (markup.SOGOU.encode(), PROSE),
    "a.md": (f"---\na: b\n---\n# Title\n```\ncode\n```\n{TEXT}".encode(), ["Title", *PROSE]),
    "tokens.csv": (
        ("items\n" + "".join(f'"{basket}"\n' for basket in BASKETS)).encode(),
        [" ".join(basket) for basket in BASKETS],
    ),
    "events.csv": (LOG.encode(), [f"u i{n} {MOMENT * 1e9:.0f}" for n in range(len(SPELLINGS))]),
}
INSERTS = [b"", b'"', b"\n", b",", b"<", b"&", b"{", b"[", b"\\", b"\0", b"\xff", b"\\ud800", b"99"]
INSERTS += [b'\n"']  # opens a quote that nothing closes
ROUNDS = 15

CHECKSUMMED = {"a.GZ", "a.bz2", "a.xz", "a.zip", "a.tgz", "a.csv.gz"}
BINARY = CHECKSUMMED | {"a.zst", "a.tar", "a.parquet"}
# One fault in the syntax of these spoils the whole file, which is then refused.
WHOLE_DOCUMENTS = {"a.xml", "chat.jsonl", "array.jsonl"} | {
    name for name in TABLES if name.endswith(".json") and name != "lines.json"
}
FAR_REACHING = {
    # With a broken row in five, and no suffix to vouch for it, the table is read as plain text.
    ("excel.txt", b"\n"),
    ("excel.txt", b'\n"'),
    ("newlines.csv", b'\n"'),  # it breaks so many rows that the table is read as one column
}


def records(folder, name, data):
    """What is read from a file of these bytes, or None if it is refused."""
    chosen, found = EVENTS if name == "events.csv" else {}, []
    try:
        read = pieces(save(folder / name, data), **chosen)
    except UserError as error:
        assert name in str(error)
        return None
    for piece in read:
        if isinstance(piece, Texts):
            assert len(piece.numbers) == len(piece.texts)
            assert b"\n" not in "".join(piece.texts).encode()
            found += filter(None, map(str.strip, piece.texts))
        elif isinstance(piece, Sequences):
            found += map(" ".join, piece.tokens.to_pylist())
        elif isinstance(piece, Rows):
            found += (" ".join(map(str, row.values())) for row in piece.table.to_pylist())
    return found


def count_lost(expected, found):
    return sum(not any(record in one for one in found) for record in expected)


@pytest.mark.parametrize("name", SAMPLES)
def test_an_unharmed_file_is_read_exactly(tmp_path, name):
    data, expected = SAMPLES[name]
    assert records(tmp_path, name, data) == expected


@pytest.mark.parametrize("name", [name for name in SAMPLES if name not in BINARY])
def test_harm_inside_one_record_loses_no_other(tmp_path, name):
    data, expected = SAMPLES[name]
    at = data.index({"tokens.csv": b"b0", "events.csv": b"i0"}.get(name, b"fox")) + 1
    others = [record for record in expected if not re.search("fox|b0|i0", record)]
    if name == "paragraphs.jsonl":  # its first record has two paragraphs
        others = others[1:]
    refused = []
    for insert in INSERTS:
        found = records(tmp_path, name, data[:at] + insert + data[at:])
        if found is None:
            refused.append(insert)
        elif (name, insert) not in FAR_REACHING:
            assert [record for record in found if record in others] == others, insert
    assert len(refused) <= (4 if name in WHOLE_DOCUMENTS else 1), refused


@pytest.mark.parametrize("name", sorted(CHECKSUMMED))
def test_a_harmed_archive_gives_its_own_text_or_none(tmp_path, name):
    (data, expected), rng = SAMPLES[name], random.Random(name)
    for _ in range(ROUNDS):
        at = rng.randrange(10, len(data))  # past its signature
        harmed = data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
        assert records(tmp_path, name, harmed) in (expected, None)


def mangled(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 1, 20, 10**4])] = rng.choice(INSERTS)
    return bytes(data)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mangled_file_never_crashes_and_is_often_read_if_it_has_lines(tmp_path, name):
    (data, expected), rng = SAMPLES[name], random.Random(name)
    outcomes = [records(tmp_path, name, mangled(data, rng)) for _ in range(ROUNDS)]
    if name not in BINARY | WHOLE_DOCUMENTS:
        read = [found for found in outcomes if found is not None]
        assert len(read) >= ROUNDS / 3
        assert sum(count_lost(expected, found) for found in read) < 0.75 * len(read) * len(expected)
