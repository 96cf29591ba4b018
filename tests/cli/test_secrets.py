"""No password, token or signature in a URL is stored or printed."""

import io
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import call, planted_sentences, w2v
from tests.servers import PASSWORD, http_site
from w2v_core import KeyedVectors
from w2v_core.errors import UserError
from w2v_core.store.files import Store
from w2v_core.store.tables import from_bytes
from w2v_core.system.urls import masked, public

CORPUS = "".join(" ".join(words) + "\n" for words in planted_sentences(300)) + "<b></b>\n"
SIGNED = [
    "X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential={0}%2F&X-Amz-Date={1}&X-Amz-Signature={0}",
    "AWSAccessKeyId={0}&Signature={0}&x-amz-security-token={0}&Expires={1}",
    "X-Goog-Credential={0}&X-Goog-Date={1}&X-Goog-Expires=900&X-Goog-Signature={0}",
    "sp=r&st={1}&se={1}&spr=https&sv=2022-11-02&sr=b&sig={0}",
    "Policy={0}&Signature={0}&Key-Pair-Id={1}",
    "q-sign-algorithm=sha1&q-ak={0}&q-sign-time={1}&q-signature={0}",
    *(name + "={0}" for name in ("token", "access_token", "apiKey", "api_key", "key", "password")),
]
FORMS = {
    "https://ann:{0}@host/a.txt": "https://***@host/a.txt",
    "https://{0}@host:8443/a@b.txt": "https://***@host:8443/a@b.txt",
    "https://{0}:x-oauth-basic@[::1]/a?token={0}": "https://***@[::1]/a?***",
    "ftp://ann:{0}@{0}@host/a": "ftp://ann:***@host/a",
    "sftp://ann:a/{0}#@host:22/a": "sftp://ann:***@host:22/a",
    "s3://{0}:{0}@bucket/a": "s3://***@bucket/a",
    "zip://*.txt::https://ann:{0}@host/a.zip": "zip://*.txt::https://***@host/a.zip",
    "--grid=x=ftp://a:{0}@h/a,ftp://b:{0}@h/b": "--grid=x=ftp://a:***@h/a,ftp://b:***@h/b",
    "simplecache::https://host/a?sig={0}": "simplecache::https://host/a?***",
    **{f"https://host/a?id=7&{query}": "https://host/a?id=7&***" for query in SIGNED},
}


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.from_regex(r"[\w%+=~-]{1,12}", fullmatch=True), st.integers(0))
def test_a_url_has_one_public_form_whatever_its_secret(secret, time):
    for form, shown in FORMS.items():
        url = form.format(secret, time)
        assert public(url) == public(shown) == shown
        assert masked(f"403, url='{url}', at {url}. Go") == f"403, url='{shown}', at {shown}. Go"


@pytest.mark.parametrize(
    "url",
    [
        "/data/ann:x@host?token=1",
        "https://host/get?id=1&tokenizer=x&monkey=y&design=z&sp=r",
        "https://host:8080/@ann/a.txt",
        "s3://bucket/a.txt?versionId=3",
        "hdfs://ann@nn:8020/a",
        "abfs://box@account.dfs.core.windows.net/a",
        "github://org:repo@main/a.txt",
        "zip://ann@home.txt::/a.zip",
    ],
)
def test_what_is_no_secret_stays(url):
    assert public(url) == url


@pytest.fixture
def site(tmp_path):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as packing:
        packing.writestr("b.txt", CORPUS)
    start = KeyedVectors.from_arrays(["t0w0", "absent"], np.eye(2, 8, dtype=np.float32))
    start.save_word2vec_format(tmp_path / "start.bin.gz", binary=True)
    pages = {
        "/a.txt": CORPUS.encode(),
        "/b.zip": archive.getvalue(),
        "/words.txt": b"absent\n",
        "/c.toml": b"epochs = 1\n",
        "/pairs.tsv": b"t0w1\tt0w2\t9\nt0w1\tt1w2\t1\nt2w1\tt2w2\t8\n",
        "/start.bin.gz": (tmp_path / "start.bin.gz").read_bytes(),
    }
    with http_site() as site:
        site.pages = {path: (body, {"ETag": "1"}) for path, body in pages.items()}
        site.secret = PASSWORD
        yield site


def leaks(folder):
    def content(path):
        data = path.read_bytes()
        return str(from_bytes(data).to_pylist()).encode() if path.suffix == ".arrow" else data

    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return [p for p in files if PASSWORD in str(p) or PASSWORD.encode() in content(p)]


def test_a_run_from_urls_keeps_no_secret_and_asks_for_it_again(site, tmp_path):
    out = tmp_path / "run"

    def command(date):
        signed = f"http://{site.host}/{{}}?X-Amz-Date={date}&X-Amz-Signature={PASSWORD}".format
        logged_in = f"http://ann:{PASSWORD}@{site.host}/{{}}".format
        return (
            *("run", signed("a.txt"), f"zip://*.txt::{logged_in('b.zip')}", "-o", out),
            *("--user-dict", signed("words.txt"), "--stop-words", logged_in("words.txt")),
            *("--config", signed("c.toml"), "--pairs", signed("pairs.tsv")),
            *("--init-from", signed("start.bin.gz"), "--records", "live", "--workers", 1),
        )

    done, dropped = w2v(*command(1)), call("inspect", out, "dropped")
    assert f"http://{site.host}/a.txt?*** line" in dropped and "pairs:pairs " in done.stdout
    assert PASSWORD not in done.stdout + done.stderr + dropped + call("experiments", out, "--json")
    assert leaks(out) == []
    again = w2v(*command(2)).stderr
    assert "clean: up to date" in again and "train: up to date" in again
    for without in (("run", "-o", out), ("train", out)):
        with pytest.raises(UserError, match="Give the whole URL again"):
            call(*without)


@pytest.mark.parametrize(
    "words",
    [
        "prepare http://{host}/absent?token={secret}",
        "prepare http://ann:a/{secret}@{host}/a.txt",
        "prepare nonesuch://ann:{secret}@{host}/a.txt",
        "prepare --config=http://{host}/a.txt?token={secret}",
        "prepare --window http://{host}/a.txt?token={secret}",
        "prepare --config http://{host}/c.toml?token=no{secret}no --x=ftp://ann:{secret}@{host}",
    ],
)
def test_a_mistake_shows_no_secret(site, tmp_path, words):
    done = w2v(*words.format(host=site.host, secret=PASSWORD).split(), "-o", tmp_path, status=2)
    assert PASSWORD not in done.stdout + done.stderr


def test_the_python_interface_reads_signed_urls_and_shows_no_secret(site):
    site.pages["/a.vec"] = (b"1 2\nword 1 0\n", {})
    assert "word" in KeyedVectors.load(f"http://{site.host}/a.vec?token={PASSWORD}")
    with pytest.raises(UserError, match=r"absent\.bin\?\*\*\* does not exist"):
        KeyedVectors.load(f"http://{site.host}/absent.bin?token={PASSWORD}")


def test_a_secret_is_found_where_a_library_quotes_it_outside_its_url():
    url = f"s3://KEYNAME:{PASSWORD}@bucket/a"
    assert (
        masked(f'Invalid bucket "KEYNAME:{PASSWORD}@bucket"', [url])
        == 'Invalid bucket "***@bucket"'
    )


@pytest.mark.slow
def test_secrets_that_were_stored_go_with_the_next_command(planted_folder):
    call("train", planted_folder, "--epochs", 1)
    store, url = Store(planted_folder), f"https://ann:{PASSWORD}@host.invalid/a.txt"
    store.write_json("w2v.json", store.read_json("w2v.json") | {"inputs": [url]})
    model = store.read_json("model/model.json")
    model["about"]["settings"]["user_dict"] = url
    store.write_json("model/model.json", model)
    call("export", planted_folder)
    assert leaks(planted_folder) == []


@pytest.mark.parametrize(
    "tail",
    [
        *(f"?{name}=" for name in ("secretKey", "privatekey", "urlSig", "authCode", "pw")),
        *("?passphrase=", "?a=1;token=", "?hdnts=exp=1~hmac=", "#access_token="),
    ],
)
def test_a_secret_is_known_however_its_name_is_joined(tail):
    assert "SEKRET" not in str(UserError(f"Cannot read https://host/a.txt{tail}SEKRET."))


@pytest.mark.parametrize("tail", ["?design=7", "?zipCode=7", "?monkey=7", "#2.txt"])
def test_an_ordinary_parameter_is_no_secret(tail):
    assert tail in str(UserError(f"Cannot read https://host/a{tail} now."))
