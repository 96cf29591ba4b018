import gzip
import io
import random
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.readers import Texts
from tests.readers import test_markup as markup
from tests.readers.reading import TEXT, pieces, save
from tests.readers.test_containers import PACKERS
from tests.readers.test_tables import RECORDS, TABLES
from tests.readers.test_times import EVENTS, SPELLINGS
from w2v_core.errors import UserError

pq.write_table(pa.Table.from_pylist(RECORDS), PARQUET := io.BytesIO())
SAMPLES = {
    **{name: content.encode() for name, content in TABLES.items()},
    **{f"a.{suffix}": pack(TEXT.encode()) for suffix, pack in PACKERS.items()},
    "a.parquet": PARQUET.getvalue(),
    "a.csv.gz": gzip.compress(TABLES["clean.csv"].encode("utf-16")),
    "a.html": markup.PAGE.encode("gbk"),
    "a.xml": markup.RSS.encode(),
    "a.dat": markup.SOGOU.encode(),
    "a.md": b"---\na: b\n---\n# Title\n```\ncode\n```\n[a](b) <i>c</i>",
    "tokens.csv": b"items\n\"['a', 'b', 'c']\"\n\"[1, 2, 3]\"\n",
    "events.csv": ("user,item,time\n" + "".join(f'u,i,"{t}"\n' for t in SPELLINGS)).encode(),
}
INSERTS = [b"", b'"', b"\n", b",", b"<", b"&", b"{", b"[", b"\\", b"\0", b"\xff", b"\\ud800", b"99"]
ROUNDS = 25


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mangled_file_is_read_or_refused_but_never_crashes(tmp_path, name):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        data = bytearray(SAMPLES[name])
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 1, 20, 10**4])] = rng.choice(INSERTS)
        chosen = EVENTS if name == "events.csv" else {}
        with suppress(UserError):
            for piece in pieces(save(tmp_path / name, bytes(data)), Texts, **chosen):
                assert len(piece.numbers) == len(piece.texts)
                assert b"\n" not in "".join(piece.texts).encode()
