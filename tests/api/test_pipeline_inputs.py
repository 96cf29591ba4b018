"""What `inputs` may be, and how data is kept in a folder. No process is started here."""

import random
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.api.paths_or_data import as_source
from pipelines.workflows import stored_data
from tests.helpers import flip_a_byte
from w2v_core.errors import UserError
from w2v_core.store.files import Store

SENTENCES = ["The cat sat down.", None, "北京欢迎你。"]
FOLDERS = ["corpus", "notes from the big meeting", "人民日报二零二零年语料", "my data/vol. 2 of 3"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in FOLDERS:
        (tmp_path / name).mkdir(parents=True)


def table_of(inputs):
    return as_source(inputs, None).data


@pytest.mark.parametrize(
    "inputs",
    [
        FOLDERS,
        ["corpus", "nonesuch"],
        ["a.txt", "news of the last ten years.jsonl.gz", "新闻，评论.csv"],
        ["s3://bucket/all the news that is fit to print.", "https://host/a?b=c", "in/*"],
        [Path("Is this a path?"), "It is one too."],
    ],
)
def test_paths_are_paths(inputs):
    assert as_source(iter(inputs), None) == (list(map(str, inputs)), None)


@pytest.mark.parametrize(
    "inputs",
    [
        SENTENCES,
        ["the cat sat on the mat"] * 10,
        ["good film"] * 50,
        ["北京欢迎你"] * 97 + ["corpus", "https://host/a", "n/a"],
        ["two\nlines here", "https://host/a is worth a look!", "\0 and so on."],
    ],
)
def test_texts_are_texts(inputs):
    assert table_of(inputs)["text"].to_pylist() == inputs


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["nonesuch"], "'nonesuch' may be a short text, or a path"),
        (["a long name of a folder elsewhere", "and one more of that kind"], "may be a short text"),
        (["crpus/a.txt", "One sentence here.", "And one more."], "'crpus/a.txt' looks like a path"),
        ("This is a text, and no path.", r"data=\[text\]"),
        (pa.array(["a.txt", "b.txt"]), "column of what look like paths"),
        ([], "empty"),
        ([None, float("nan")], "empty"),
        (pa.table({"a": []}), "empty"),
        (7, "paths or data"),
        ([1, 2], "Item 0 of the data is not a text or a list of tokens"),
        ([b"bytes"], "Item 0"),
        (["The cat sat down.", ["a", "b"]], "Item 1 of the data is not a text"),
        (["The cat sat down."] * 2000 + [Path("corpus")], "Item 2000"),
        ([[["a"], ["b"]]], "A token cannot be a list"),
        (pa.array([1.5]), "type double"),
        ({"a": ["x"], "b": []}, "same length"),
        ({"text": "One text."}, "'text' has none"),
        (pa.table([["x"], ["y"]], ["a", "a"]), "two columns named 'a'"),
    ],
)
def test_what_is_ambiguous_or_unusable_is_refused(inputs, message):
    with pytest.raises(UserError, match=message):
        as_source(inputs, None)


def test_no_typo_makes_a_list_of_paths_into_texts():
    rng = random.Random(0)
    for _ in range(200):
        typos = []
        for name in rng.choices(FOLDERS, k=rng.choice([1, 2, 20])):
            at = rng.randrange(len(name) + 1)
            typos.append(
                name[:at] + rng.choice(["", "x", " ", "."]) + name[at + rng.randrange(2) :]
            )
        try:
            assert table_of(typos) is None, typos
        except UserError as error:
            assert "Cannot tell" in str(error)


def test_data_is_never_taken_for_paths():
    assert as_source(None, FOLDERS).data["text"].to_pylist() == FOLDERS


def test_every_container_of_the_same_values_gives_the_same_table():
    for same in (
        tuple(SENTENCES),
        (text for text in SENTENCES),
        np.array([SENTENCES[0], np.nan, SENTENCES[2]], object),
        pa.array(SENTENCES).dictionary_encode(),
        pa.DictionaryArray.from_arrays([0, None, 2], pa.array(SENTENCES, pa.string_view())),
        pa.array(["cut off", *SENTENCES], pa.large_string())[1:],
        pa.chunked_array([SENTENCES[:1], SENTENCES[1:]], pa.string_view()),
    ):
        assert table_of(same) == pa.table({"text": SENTENCES})
    for same in ([["1", "2"]], [(1, 2)], np.array([[1, 2]]), [map(str, (1, 2))]):
        assert table_of(same) == pa.table({"text": [["1", "2"]]})
    table = pa.table({"a": [1, 2], "b": [None, "x"]})
    for same in (table, table.to_reader(), table.to_pydict(), [{"a": 1}, {"a": 2, "b": "x"}]):
        assert table_of(same) == table
    assert table_of(["Half of a pair: \ud83d."])["text"][0].as_py() == "Half of a pair: \ufffd."


def test_pandas_columns_and_tables():
    pd = pytest.importorskip("pandas")
    for dtype in (object, "string", "category"):
        column = pd.Series(SENTENCES, index=[7, 7, 2], dtype=dtype)
        assert table_of(column) == table_of(list(column)) == pa.table({"text": SENTENCES})
    frame = pd.DataFrame({0: ["a", 1, pd.NA], "n": [["a", 1], None, []]}, index=[5, 3, 1])
    columns = {"0": ["a", "1", None], "n": [["a", "1"], None, []]}
    assert table_of(frame).to_pydict() == columns
    assert table_of(frame.rename_axis("id")).to_pydict() == columns | {"id": [5, 3, 1]}
    assert table_of(frame.assign(band=pd.cut([1, 5, 9], 2))).column_names == ["0", "n", "band"]


def test_stored_files_hold_the_data_and_only_changed_ones_are_written(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_data, "FILE_BYTES", 150)
    rng, folder, rows = random.Random(0), tmp_path / "run" / stored_data.FOLDER, []

    def stored(keep_cuts=True):
        cut = rng.randrange(len(rows))
        table = pa.table({"text": pa.chunked_array([rows[:cut], rows[cut:]], pa.string())})
        stored_data.write_data(Store(tmp_path / "run"), table, keep_cuts=keep_cuts)
        files = [folder / file.name for file in stored_data.data_files(Store(tmp_path / "run"))]
        assert [t for file in files for t in pq.read_table(file)["text"].to_pylist()] == rows
        return {(file.name, file.stat().st_ino) for file in files}

    before = set()
    for step in range(12):
        if is_edited := step % 4 == 3:
            del rows[rng.randrange(len(rows))]
        rows += [f"row {rng.random()}" for _ in range(rng.randrange(1, 30))]
        now = stored()
        assert is_edited or before < now
        assert stored() == now
        before = now
    flip_a_byte(folder / min(before)[0])
    assert len(stored() - before) == 1
    recut = {name for name, _ in stored(keep_cuts=False)}
    shutil.rmtree(folder.parent)
    assert {name for name, _ in stored()} == recut
