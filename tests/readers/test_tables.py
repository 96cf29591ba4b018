import csv
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.readers import Rows, Sequences, Texts, limits
from tests.readers.reading import PROSE, TEXT, notes, paragraphs, pieces, save, set_aside, units_of
from w2v_core.errors import UserError

ROWS = [[i, text, f"https://example.com/{i}", "2024-01-02"] for i, text in enumerate(PROSE)]
HEADER = ["key", "remark", "link", "day"]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows(rows)
    return buffer.getvalue()


def as_json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def sequences(path, **chosen):
    return [tokens for p in pieces(path, Sequences, **chosen) for tokens in p.tokens.to_pylist()]


TABLES = {
    "clean.csv": as_csv([HEADER, *ROWS]),
    "no header.csv": as_csv(ROWS),
    "semicolons.csv": "sep=;\n" + as_csv([HEADER, *ROWS], delimiter=";"),
    "pipes.csv": as_csv(ROWS, delimiter="|"),
    "unquoted.tsv": "".join("\t".join(map(str, row)) + "\n" for row in ROWS),
    "backslashes.csv": as_csv(ROWS, doublequote=False, escapechar="\\"),
    "title.csv": as_csv([["Customer remarks for the year"], [], HEADER, *ROWS]),
    "padded title.csv": as_csv([["Remarks", "", "", ""], ["", "", "", ""], HEADER, *ROWS]),
    "grouped header.csv": as_csv([["What", "", "", "When"], HEADER, *ROWS]),
    "nulls.csv": as_csv([HEADER, [8, "NULL", "", ""], [], *ROWS, [9, "", "N/A", ""], [""] * 4]),
    "joined.csv": as_csv([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "newlines.csv": as_csv([HEADER, [1, "\r\n".join(PROSE[:3]), "", ""], *ROWS[3:]]),
    "pandas.csv": as_csv([["", "remark"], *enumerate(PROSE)]),
    "labels.csv": as_csv([[text, "positive"] for text in PROSE]),
    "one column.csv": "text\n" + TEXT,
    "one bare column.csv": TEXT,
    "excel.txt": as_csv([["id", "Text"], *enumerate(PROSE)], delimiter="\t"),
    "a.jsonl": as_json_lines(RECORDS),
    "wiki_00": as_json_lines({"title": "Fox", "text": text} for text in PROSE),
    "lines.json": as_json_lines(RECORDS),
    "strings.jsonl": as_json_lines(PROSE),
    "nan.jsonl": as_json_lines({"text": text, "score": float("nan")} for text in PROSE),
    "chat.jsonl": as_json_lines([{"turns": [{"role": "user", "said": text} for text in PROSE]}]),
    "array.json": json.dumps(RECORDS),
    "array.jsonl": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": "1.0", "data": RECORDS, "mean": float("nan")}, indent=2),
    "by id.json": json.dumps({f"doc{i}": record for i, record in enumerate(RECORDS)}),
    "columns.json": json.dumps({"id": list(range(5)), "remark": dict(enumerate(PROSE))}),
    "strings.json": json.dumps(PROSE),
    "paragraphs.jsonl": as_json_lines([{"body": PROSE[:2]}, {"body": PROSE[2:]}]),
}


@pytest.mark.parametrize("name", TABLES)
def test_every_way_of_saving_a_table_gives_its_prose(tmp_path, name):
    assert paragraphs(save(tmp_path / name, TABLES[name])) == PROSE


def test_the_chosen_column_and_skipped_titles_are_reported(tmp_path):
    path = save(tmp_path / "a.csv", TABLES["title.csv"])
    assert "column remark" in notes(path)
    assert set_aside(path) == [(f"{path} line 1", "above the table")]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_two_text_columns_need_a_choice(tmp_path, suffix):
    records = [{"question": q, "answer": a} for q, a in zip(PROSE, PROSE[::-1], strict=True)]
    rows = [list(records[0]), *(record.values() for record in records)]
    path = save(
        tmp_path / f"a.{suffix}", as_csv(rows) if suffix == "csv" else as_json_lines(records)
    )
    with pytest.raises(UserError, match=r"\(question, answer\).*--text-field"):
        pieces(path)
    assert paragraphs(path, text_field="Answer") == paragraphs(path, text_field="2") == PROSE[::-1]
    assert paragraphs(path, text_field="question,answer")[:2] == [PROSE[0], PROSE[-1]]
    with pytest.raises(UserError, match=r"no column 'reply'.*question, answer"):
        pieces(path, text_field="reply")


def test_text_field_is_refused_where_there_are_no_fields(tmp_path):
    save(tmp_path / "README.md", "About")
    with pytest.raises(UserError, match="no input is a table"):
        pieces(tmp_path, text_field="remark")
    save(tmp_path / "a.csv", TABLES["clean.csv"])
    assert "README.md has no field remark" in notes(tmp_path, text_field="remark")


def test_nested_paths(tmp_path):
    records = [{"post": {"parts": [{"en": text, "other": text[::-1]}]}} for text in PROSE]
    save(tmp_path / "a.jsonl", as_json_lines(records))
    save(tmp_path / "b.json", json.dumps({"data": records}))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "c.parquet")
    assert paragraphs(tmp_path, text_field="post.parts.en") == PROSE * 3


def test_token_lists_are_opaque_sequences(tmp_path):
    lists = [["007", "A1", "a1", "New York"], ["7", "x", "y"]]
    save(tmp_path / "a.jsonl", as_json_lines({"user": "u1", "items": items} for items in lists))
    save(tmp_path / "b.csv", as_csv([["user", "items"], *(["u1", items] for items in lists)]))
    pq.write_table(pa.table({"items": [[5, None, 60, 7], None]}), tmp_path / "c.parquet")
    assert sequences(tmp_path) == [*lists, *lists, ["5", "60", "7"]]


def test_half_an_emoji_in_a_written_list_is_replaced(tmp_path):
    path = save(tmp_path / "a.csv", as_csv([["items"], [["a", "b\ud83d"]], [["c", "\\ud83d"]]]))
    assert sequences(path) == [["a", "b\ufffd"], ["c", "\\ud83d"]]


def test_parquet_splits_by_row_group(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNIT_BYTES", 2000)
    texts = [f"{text} {i}" for i in range(100) for text in PROSE]
    table = pa.table({"when": pa.array(range(500), pa.timestamp("ns")), "body": texts})
    pq.write_table(table, path := tmp_path / "part-0", row_group_size=30)
    assert len(units_of(path)) > 5
    assert paragraphs(path) == texts
    assert [n for piece in pieces(path, Texts) for n in piece.numbers] == list(range(1, 501))
    with pytest.raises(UserError, match="truncated"):
        pieces(save(path, path.read_bytes()[:-20]))


@pytest.mark.parametrize(
    ("name", "bad"), [("a.jsonl", '{"key": 1, "remark": "cut sh'), ("clean.csv", "1,a,b,c,d,e")]
)
def test_damaged_records_are_set_aside_up_to_a_share(tmp_path, name, bad):
    path = save(tmp_path / name, TABLES[name] + bad + "\n" + TABLES[name])
    assert paragraphs(path) == PROSE * 2
    assert set_aside(path) == [(f"{path} line {TABLES[name].count(chr(10)) + 1}", "damaged record")]
    with pytest.raises(UserError, match=rf"{name} has 9 damaged records"):
        pieces(save(path, TABLES[name] * 9 + (bad + "\n") * 9))


@pytest.mark.parametrize("total", ["Total,12", '合计：,"1,200.5"', "Grand Total,3\n,\n"])
def test_only_a_last_row_of_sums_is_a_total(tmp_path, total):
    path = save(tmp_path / "a.csv", f"src,dst\nTotal,7\nTotal,BP\n{total}")
    fields = {"source_field": "src", "target_field": "dst"}
    (rows,) = pieces(path, Rows, **fields)
    assert rows.table["target"].to_pylist() == ["7", "BP"]
    assert set_aside(path, **fields) == [(f"{path} line 4", "total row")]


def test_a_stray_quote_swallows_no_rows(tmp_path):
    path = save(tmp_path / "a.csv", 'id,text\n1,"an open quote\n2,a second row\n3,"a, third"\n')
    assert paragraphs(path) == ['"an open quote', "a second row", "a, third"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", json.dumps(RECORDS)[:-30], "truncated"),
        ("a.json", "[" * 100_000, "nested more than"),
        ("a.jsonl", '{"text": "ok"}\n' + '{"a":' * 100_000, "nested more than"),
        ("a.jsonl", json.dumps({"text": "word " * 500_000}), "over the limit"),
        ("a.json", json.dumps([{"text": "word " * 500_000}]), "over the limit"),
        ("a.csv", "1,2\n3,4\n", "no text"),
    ],
    ids=range(6),
)
def test_refusals(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARS", 100_000)
    with pytest.raises(UserError, match=message):
        pieces(save(tmp_path / name, content))


@pytest.mark.parametrize("seed", range(30))
def test_any_text_survives_a_csv_round_trip(tmp_path, seed):
    rng = random.Random(seed)
    bits = ["word", "好评", " ", ",", ";", "\t", "|", '"', "'", "\n", "\\", "# "]
    texts = ["start " + "".join(rng.choices(bits, k=12)) + " end" for _ in range(40)]
    content = as_csv([["id", "text"], *enumerate(texts)], delimiter=rng.choice(",;\t|"))
    lines = [line.strip() for text in texts for line in text.split("\n") if line.strip()]
    assert paragraphs(save(tmp_path / "a.csv", content)) == lines
