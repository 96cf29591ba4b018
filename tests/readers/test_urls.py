"""Input at URLs, and the signs by which any input is known to have changed."""

import gzip
import io
import os
import pickle
import tarfile
import time
import zipfile
from email.utils import formatdate

import fsspec
import pyarrow.fs
import pytest
from fsspec.implementations.arrow import ArrowFSWrapper, HadoopFileSystem
from fsspec.utils import infer_storage_options

from pipelines.readers import list_files, read_unit
from tests.helpers import call
from tests.readers.reading import PROSE, TEXT, paragraphs, save, units_of
from tests.servers import PASSWORD, ftp_host, http_site
from w2v_core.config import Settings
from w2v_core.errors import UserError

MONDAY, TUESDAY = "Mon, 01 Jan 2024 10:00:00 GMT", "Tue, 02 Jan 2024 10:00:00 GMT"


@pytest.fixture
def site():
    with http_site() as site:
        yield site


def identity(source):
    return [unit.identity() for unit in units_of(source)]


def urls(*inputs):
    return [file.url for file in list_files(inputs, "/no/output")]


def rewrite(path, content):
    """An edit that keeps the size and the mtime."""
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # until the clock has ticked
        path.write_text(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_an_edit_that_keeps_size_and_mtime_is_seen(tmp_path):
    (before,) = units_of(path := save(tmp_path / "a.txt", "first"))
    assert identity(path) == [before.identity()]
    rewrite(path, "later")
    assert identity(path) != [before.identity()]
    with pytest.raises(UserError, match="changed while"):
        list(read_unit(before, Settings.of({})))


def test_a_link_that_is_turned_to_a_twin_is_seen(tmp_path):
    twins = [save(tmp_path / name, name) for name in ("one", "two")]
    for twin in twins:
        os.utime(twin, (0, 0))
    (link := tmp_path / "current").symlink_to(twins[0])
    before = identity(link)
    link.unlink()
    link.symlink_to(twins[1])
    assert identity(link) != before


@pytest.mark.parametrize(
    ("first", "later", "downloads"),
    [
        ({"Last-Modified": MONDAY}, {"Last-Modified": TUESDAY}, False),
        ({"ETag": "1"}, {"ETag": "2"}, False),
        ({"ETag": "1", "Last-Modified": MONDAY}, {"ETag": "1", "Last-Modified": TUESDAY}, False),
        ({"Content-MD5": "YQ=="}, {"Content-MD5": "Yg=="}, False),
        ({}, {}, True),
        ({"Content-Length": None}, {"Content-Length": None}, True),
        ({"Last-Modified": "now"}, {"Last-Modified": "now"}, True),  # two edits in one second
    ],
)
def test_a_changed_page_is_seen_whatever_the_server_tells(site, first, later, downloads):
    now = formatdate(time.time(), usegmt=True)
    first, later = ({k: now if v == "now" else v for k, v in h.items()} for h in (first, later))
    url, site.pages["/a.txt"] = f"http://{site.host}/a.txt", (b"first", first)
    before = identity(url)
    assert (identity(url), bool(site.gets)) == (before, downloads)
    site.pages["/a.txt"] = (b"later", later)
    assert identity(url) != before
    assert paragraphs(url) == ["later"]


def test_a_member_of_a_reproducible_archive_is_seen_to_change(tmp_path):
    def pack(content):
        with tarfile.open(tmp_path / "a.tar", "w") as archive:
            member = tarfile.TarInfo("a.txt")
            member.size, member.mtime = len(content), 1000
            archive.addfile(member, io.BytesIO(content))
        return identity(f"tar://a.txt::{tmp_path}/a.tar")

    assert pack(b"first") == pack(b"first") != pack(b"later")


def test_a_url_is_one_input_however_it_is_signed_and_a_plain_query_makes_two(site):
    same = {"Last-Modified": MONDAY}
    site.pages = {f"/get?{q}": (q.encode(), same) for q in ("id=1", "id=2", "token=1", "token=2")}
    site.pages["/a.txt.gz"] = (gzip.compress(TEXT.encode()), {"ETag": "1"})
    signed = [f"http://{site.host}/a.txt.gz?se=2030-01-0{n}&sig=s{n}" for n in (1, 2)]
    assert identity(signed[0]) == identity(signed[1])
    assert urls(*signed) == [f"http://{site.host}/a.txt.gz?***"]
    assert paragraphs(signed[1]) == PROSE
    assert len(urls(*(f"http://{site.host}{page}" for page in site.pages))) == 5


def test_a_refusal_is_not_called_a_missing_file_and_crosses_between_processes(site):
    site.pages["/a.txt"], site.secret = (b"text", {"ETag": "1"}), "first-secret"
    url = f"http://{site.host}/a.txt?token=first-secret"
    (unit,) = units_of(url)
    site.secret = "another"
    with pytest.raises(UserError, match=r"Cannot list .*403") as listing:
        units_of(url)
    with pytest.raises(OSError, match="403") as reading:
        list(read_unit(unit, Settings.of({})))
    assert "first-secret" not in f"{listing.value} {pickle.loads(pickle.dumps(reading.value))}"


def test_ftp_files_folders_patterns_and_archives(tmp_path):
    save(tmp_path / "in/a.txt", "one")
    save(tmp_path / "in/sub/b #2?.txt.gz", gzip.compress(b"two"))
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("c.txt", "three")
    with ftp_host(tmp_path) as host:
        root = f"ftp://ann:{PASSWORD}@{host}"
        assert paragraphs(f"ftp://{host}/in/a.txt") == ["one"]
        assert paragraphs(f"{root}/in/") == paragraphs(f"{root}/in/**/*.txt*") == ["one", "two"]
        assert paragraphs(f"zip://*.txt::{root}/c.zip") == ["three"]
        assert urls(f"{root}/in/a*", f"zip://*::{root}/c.zip") == [
            f"ftp://ann:***@{host}/in/a.txt",
            f"zip://c.txt::ftp://ann:***@{host}/c.zip",
        ]
        before = identity(f"{root}/in")
        save(tmp_path / "in/a.txt", "uno")
        assert identity(f"{root}/in") != before
        with pytest.raises(UserError, match=r"Cannot list ftp://ann:\*\*\*@.*530"):
            urls(f"ftp://ann:wrong@{host}/in")
        with pytest.raises(UserError, match="can only be read"):
            call("prepare", f"{root}/in", "-o", f"{root}/out")
    with pytest.raises(UserError, match="Cannot list"):
        urls(f"ftp://{host}/in")


class Hadoop(HadoopFileSystem):
    """fsspec's HDFS client over this machine's disk, which it shows only at the right address."""

    def __init__(self, **address):
        assert address == {"host": "nn", "port": 8020, "user": "ann"}
        ArrowFSWrapper.__init__(self, pyarrow.fs.LocalFileSystem())


class Azure(ArrowFSWrapper):
    """As in abfs://container@account/path, the user is the first part of the path."""

    def __init__(self):
        super().__init__(pyarrow.fs.LocalFileSystem())

    @classmethod
    def _strip_protocol(cls, path):
        parts = infer_storage_options(path)
        return "/" + (parts.get("username", "") + parts["path"]).strip("/")


@pytest.mark.parametrize(
    ("system", "form"), [(Hadoop, "hdfs://ann@nn:8020/{}/{}"), (Azure, "abfs://{}@account.test/{}")]
)
def test_other_systems_keep_their_host(tmp_path, system, form):
    fsspec.register_implementation(form.partition(":")[0], system, clobber=True)
    save(tmp_path / "nn/a.txt", "text")
    root = form.format(*str(tmp_path).split("/", 2)[1:])
    assert urls(f"{root}/nn", f"{root}/nn/*.txt") == [f"{root}/nn/a.txt"]
    assert paragraphs(f"{root}/nn") == ["text"]
