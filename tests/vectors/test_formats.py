import gzip
import io
import pickle

import gensim
import numpy as np
import pytest
from gensim.test.utils import datapath

from w2v_core import KeyedVectors
from w2v_core.errors import UserError
from w2v_core.vectors.formats import SUFFIXES, write_vectors

WORD_CHARACTERS = list("ab中文é\"',#\\\u3000\xa0\ufeff\u2028\x85😀")


def load(tmp_path, data, name="vectors.txt"):
    (tmp_path / name).write_bytes(data)
    return KeyedVectors.load(tmp_path / name)


def assert_equal(found, expected):
    assert found.index_to_key == expected.index_to_key
    np.testing.assert_array_equal(found.vectors, expected.vectors, strict=True)


def random_table(seed, characters, rows=50, size=7):
    random = np.random.default_rng(seed)
    keys = {"".join(random.choice(characters, random.integers(1, 9))): 0 for _ in range(rows)}
    scales = 10.0 ** random.integers(-40, 30, (len(keys), size))
    numbers = (random.standard_normal(scales.shape) * scales).astype(np.float32)
    return KeyedVectors.from_arrays(keys, numbers, random.integers(2**40, size=len(keys)))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("seed", "packing"), [*enumerate(["", ".gz", ".xz", ".bz2", ".zip"])])
def test_round_trip_is_exact(suffix, seed, packing, tmp_path):
    vectors, path = random_table(seed, WORD_CHARACTERS), tmp_path / f"new/v[1]{suffix}{packing}"
    write_vectors(vectors, path)
    assert_equal(KeyedVectors.load(path), vectors)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_round_trip_on_another_file_system(suffix, ours, tmp_path):
    url = f"memory://{tmp_path.name}/v{suffix}"
    write_vectors(ours, url)
    assert_equal(KeyedVectors.load(url), ours)


@pytest.mark.parametrize("suffix", [".npy", ".parquet"])
def test_own_formats_keep_any_key_and_the_counts(suffix, tmp_path):
    numbered = KeyedVectors.from_arrays([7, -1], np.eye(2, dtype=np.float32), [2, 1])
    for vectors in (random_table(0, list("a \t\n\r")), numbered):
        write_vectors(vectors, tmp_path / f"v{suffix}")
        found = KeyedVectors.load(tmp_path / f"v{suffix}")
        assert_equal(found, vectors)
        assert found.counts.tolist() == vectors.counts.tolist()


@pytest.mark.parametrize("suffix", [".txt", ".bin"])
@pytest.mark.parametrize("keys", [["", "a"], [1, "1"]])
def test_keys_that_would_not_come_back_are_not_written(suffix, keys, tmp_path):
    with pytest.raises(UserError, match=r"\.npy"):
        write_vectors(KeyedVectors.from_arrays(keys, np.eye(2)), tmp_path / f"v{suffix}")
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "v.txt").write_text("old")
    with pytest.raises(ValueError, match="convert"):
        write_vectors(KeyedVectors.from_arrays("a", np.array([["x"]])), tmp_path / "v.txt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("binary", [False, True])
def test_gensim_and_we_read_each_other(binary, ours, theirs, tmp_path):
    path, counts = str(tmp_path / "vectors"), str(tmp_path / "counts")
    for writer, reader in ((ours, gensim.models.KeyedVectors), (theirs, KeyedVectors)):
        writer.save_word2vec_format(path, counts, binary=binary)
        found = reader.load_word2vec_format(path, counts, binary=binary, limit=100)
        assert_equal(found, ours.vectors_for_all(ours.index_to_key[:100]))
        assert found.get_vecattr("w1", "count") == 299


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("word2vec_pre_kv_c", {}),
        ("lee_fasttext.vec", {}),
        ("test_glove.txt", {"no_header": True}),
        ("euclidean_vectors.bin", {"binary": True}),
    ],
)
def test_other_tools_files(name, options):
    expected = gensim.models.KeyedVectors.load_word2vec_format(datapath(name), **options)
    assert_equal(KeyedVectors.load(datapath(name)), expected)


TEXT_FORMS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "trailing space": lambda text: text.replace(b"\n", b" \n"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "tabs": lambda text: text.replace(b" ", b"\t"),
    "blank lines": lambda text: text.replace(b"\n", b"\n\n"),
    "no last newline": lambda text: text[:-1],
    "no header": lambda text: text.partition(b"\n")[2].replace(b"\xef\xbb\xbffirst", b"first"),
}


@pytest.mark.parametrize("form", TEXT_FORMS)
@pytest.mark.parametrize("rows", [5, 1500], ids=["read by line", "read by Arrow"])
def test_forms_of_a_text_file(form, rows, tmp_path):
    table = random_table(0, WORD_CHARACTERS, rows, size=50)
    first = "first" if form == "no header" else "\ufefffirst"
    vectors = KeyedVectors.from_arrays([first, *table.index_to_key[1:]], table.vectors)
    write_vectors(vectors, tmp_path / "v.txt")
    assert_equal(load(tmp_path, TEXT_FORMS[form]((tmp_path / "v.txt").read_bytes())), vectors)


@pytest.mark.parametrize("suffix", [".txt", ".bin"])
def test_a_file_of_several_blocks(suffix, tmp_path):
    numbers = np.random.default_rng(0).integers(99, size=(8000, 400)).astype(np.float32)
    vectors = KeyedVectors.from_arrays(map(str, range(8000)), numbers)
    write_vectors(vectors, tmp_path / f"v{suffix}")
    assert_equal(KeyedVectors.load(tmp_path / f"v{suffix}"), vectors)
    with pytest.raises(UserError, match=r"line 8002|found 8000 whole"):
        load(tmp_path, (tmp_path / f"v{suffix}").read_bytes() + b"a 1", f"cut{suffix}")


def test_keys_with_spaces_and_repeats(tmp_path):
    found = load(tmp_path, b"a 1 2\n. . . 3 4\na 5 6\n")
    assert {key: found[key].tolist() for key in found} == {"a": [1, 2], ". . .": [3, 4]}


def test_another_encoding_is_read_when_named(tmp_path):
    with pytest.raises(UserError, match="key of vector 2 is not utf8"):
        load(tmp_path, "2 1\na 1\n中文 2\n".encode("gbk"))
    assert "中文" in KeyedVectors.load_word2vec_format(tmp_path / "vectors.txt", encoding="gbk")


def npy_claiming(shape):
    header = io.BytesIO()
    fields = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue() + bytes(8)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("v.txt", b"3 2\na 1 2\nb 3 4\n", "expected 3 vectors.*found 2"),
        ("v.txt", b"1 2\na 1 2\nb 3 4\n", "expected 1 vectors.*found 2"),
        ("v.txt", b"9000000000 2\na 1 2\n", "expected 9000000000 vectors.*found 1"),
        ("v.bin", b"9000000000 2\na " + bytes(8), "expected 9000000000 vectors.*found 1"),
        ("v.bin", b"1 9000000000\na " + bytes(8), "line 1: the size 9000000000"),
        ("v.npy", npy_claiming((9_000_000_000, 2)), "9000000000 × 2.*has 8 bytes"),
        ("v.npy", npy_claiming((1, 2)), r"v\.vocab\.json does not exist"),
        ("v.bin", b"2 2\na " + bytes(8) + b"b " + bytes(5), "expected 2 of size 2, found 1"),
        ("v.txt", b"2 2\na 1 2\nb 3", "line 3: expected 2 numbers, found 1"),
        ("v.txt", b"1 2\na 1 2 3\n", "line 2: expected 2 numbers, found 3"),
        ("v.txt", b"1 2\na 1 2,5\n", "line 2: '2,5' is not a number"),
        ("v.txt", b"1 2\na 1 nan\n", "'a' holds NaN"),
        ("v.txt", b"2 1\ra 1\rb 2\r", "CR alone"),
        ("v.txt", b"", "line 1: expected a row count"),
        ("v.txt", "1 1\na 1\n".encode("utf-16"), "UTF-16"),
        ("v.txt.gz", gzip.compress(b"1 2\na 1 2\n", mtime=0)[:-9], "Cannot read"),
        ("v.model", pickle.dumps({}), "is a pickle"),
        ("v.bin", b"\xba\x16O/", "fastText"),
        ("v.parquet", b"PAR1", "not a whole Parquet file"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_bad_files_are_named(name, data, message, tmp_path):
    with pytest.raises(UserError, match=message):
        load(tmp_path, data, name)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_mangled_file_loads_or_is_a_user_error(suffix, tmp_path):
    write_vectors(random_table(0, list("abc"), rows=4, size=3), tmp_path / f"v{suffix}")
    whole, random, refused = (tmp_path / f"v{suffix}").read_bytes(), np.random.default_rng(0), 0
    for start in random.integers(len(whole), size=150):
        end = start + random.choice([0, 1, 1, len(whole)])
        try:
            load(tmp_path, whole[:start] + random.bytes(1) + whole[end:], f"v{suffix}")
        except UserError:
            refused += 1
    assert refused


def test_round_trip_on_s3(bucket, ours):
    ours.save(f"{bucket}/model")
    write_vectors(ours, f"{bucket}/v.bin.gz")
    for name in ("model", "v.bin.gz"):
        assert_equal(KeyedVectors.load(f"{bucket}/{name}"), ours)


@pytest.mark.parametrize("name", ["v.bin", "v.txt"])
def test_a_space_is_written_as_an_underscore_without_collisions(tmp_path, name):
    keys = ["new york", "new_york", "new\tyork", "new__york", "los angeles"]
    vectors = KeyedVectors.from_arrays(keys, np.eye(5, dtype=np.float32), [5, 4, 3, 2, 1])
    files = tmp_path / name, tmp_path / "counts.txt", name == "v.bin"
    vectors.save_word2vec_format(*files)
    found = KeyedVectors.load_word2vec_format(*files)
    assert list(found) == ["new___york", "new_york", "new____york", "new__york", "los_angeles"]
    assert np.array_equal(found.vectors, vectors.vectors) and list(found.counts) == [5, 4, 3, 2, 1]
