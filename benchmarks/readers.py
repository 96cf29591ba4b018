"""Times `w2v prepare` on the same text saved in each format, and HTML beside trafilatura.

    python -m benchmarks.readers CORPUS_DIR [--megabytes 40]

CORPUS_DIR holds UTF-8 `.txt` files with a paragraph a line.
"""

import argparse
import bz2
import csv
import gzip
import json
import lzma
import subprocess
import sys
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterator
from html import escape
from io import BytesIO, StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.readers import list_files, plan_units, read_unit
from w2v_core.config import Settings

W2V = Path(sys.executable).with_name("w2v")
PARAGRAPHS_A_PAGE = 20
TINY_FILES = 50_000
PAGES_FOR_TRAFILATURA = 500
MENU = "".join(f'<li class="item"><a href="/{i}">Section {i}</a></li>' for i in range(60))

Lines = list[str]


def plain(lines: Lines, encoding: str = "utf-8") -> bytes:
    return "\n".join(lines).encode(encoding)


def records(lines: Lines) -> list[dict[str, object]]:
    return [{"id": number, "text": line} for number, line in enumerate(lines)]


def as_csv(lines: Lines) -> bytes:
    csv.writer(buffer := StringIO()).writerows([("id", "text"), *enumerate(lines)])
    return buffer.getvalue().encode()


def as_parquet(lines: Lines) -> bytes:
    pq.write_table(pa.Table.from_pylist(records(lines)), buffer := BytesIO(), row_group_size=10_000)
    return buffer.getvalue()


def as_zip(lines: Lines) -> bytes:
    with zipfile.ZipFile(buffer := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", plain(lines))
    return buffer.getvalue()


def as_tar(lines: Lines) -> bytes:
    member, data = tarfile.TarInfo("a.txt"), plain(lines)
    member.size = len(data)
    with tarfile.open(fileobj=(buffer := BytesIO()), mode="w") as archive:
        archive.addfile(member, BytesIO(data))
    return buffer.getvalue()


def as_feed(lines: Lines) -> bytes:
    items = (f"<item><description>{escape(line)}</description></item>" for line in lines)
    return plain(['<rss version="2.0"><channel>', *items, "</channel></rss>"])


def as_page(lines: Lines) -> bytes:
    head = f"<!DOCTYPE html><html><head><script>{'track();' * 500}</script></head><body>"
    body = [f"<nav><ul>{MENU}</ul></nav><article>", *(f"<p>{escape(line)}</p>" for line in lines)]
    return plain([head, *body, f"</article><footer><ul>{MENU}</ul></footer></body></html>"])


ONE_FILE: dict[str, Callable[[Lines], bytes]] = {
    "plain.txt": plain,
    "gb18030.txt": lambda lines: plain(lines, "gb18030"),
    "utf-16.txt": lambda lines: plain(lines, "utf-16"),
    "a.md": lambda lines: plain([line + "\n" for line in lines]),
    "a.jsonl": lambda lines: plain([json.dumps(r, ensure_ascii=False) for r in records(lines)]),
    "a.json": lambda lines: json.dumps(records(lines), ensure_ascii=False).encode(),
    "a.csv": as_csv,
    "a.parquet": as_parquet,
    "feed.xml": as_feed,
    "doc_dump": lambda lines: plain([f'<doc id="1" url="u">\n{line}\n</doc>' for line in lines]),
    "a.txt.gz": lambda lines: gzip.compress(plain(lines), 6),
    "a.txt.bz2": lambda lines: bz2.compress(plain(lines)),
    "a.txt.xz": lambda lines: lzma.compress(plain(lines), preset=1),
    "a.txt.zst": lambda lines: pa.compress(plain(lines), "zstd", asbytes=True),
    "a.zip": as_zip,
    "a.tar": as_tar,
}


def saved_forms(lines: Lines, scratch: Path) -> Iterator[Path]:
    for name, encode in ONE_FILE.items():
        (scratch / name).write_bytes(encode(lines))
        yield scratch / name
    for name, suffix, encode, each in (
        ("tiny files", "txt", plain, -(-len(lines) // TINY_FILES)),
        ("pages", "html", as_page, PARAGRAPHS_A_PAGE),
    ):
        (scratch / name).mkdir()
        for start in range(0, len(lines), each):
            path = scratch / name / f"{start:08}.{suffix}"
            path.write_bytes(encode(lines[start : start + each]))
        yield scratch / name


def seconds(work: Callable[..., object], *args: object) -> float:
    start = time.perf_counter()
    work(*args)
    return time.perf_counter() - start


def prepare(source: Path) -> None:
    with TemporaryDirectory() as output:
        subprocess.run(
            [W2V, "prepare", source, "-o", output, "--no-phrases"], check=True, capture_output=True
        )


def read(sources: list[Path]) -> None:
    settings = Settings.of({})
    for unit in plan_units(list_files(list(map(str, sources)), "/no/output"), settings):
        for _ in read_unit(unit, settings):
            pass


def first_lines(corpus: Path, megabytes: float) -> Iterator[str]:
    left = megabytes * 1e6
    for path in sorted(corpus.glob("*.txt")):
        for line in path.read_bytes().splitlines():
            if (left := left - len(line) - 1) < 0:
                return
            yield line.decode(errors="replace")


def main() -> None:
    import trafilatura

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS_DIR")
    parser.add_argument("--megabytes", type=float, default=40, help="of text to take")
    args = parser.parse_args()
    lines = list(first_lines(args.corpus, args.megabytes))

    with TemporaryDirectory() as scratch:
        print("| Input | Reading alone, one core (s) | `w2v prepare` (s) | × plain text |")
        print("|---|--:|--:|--:|")
        baseline = 0.0
        for source in saved_forms(lines, Path(scratch)):
            if not baseline:
                prepare(source)  # fills the compile and file caches
            alone, whole = seconds(read, [source]), seconds(prepare, source)
            baseline = baseline or whole
            name = f"{len(list(source.iterdir())):,} " if source.is_dir() else ""
            print(f"| {name}{source.name} | {alone:.2f} | {whole:.1f} | {whole / baseline:.2f} |")

        pages = sorted(Path(scratch, "pages").iterdir())[:PAGES_FOR_TRAFILATURA]
        ours = seconds(read, pages)
        theirs = seconds(lambda: [trafilatura.extract(page.read_bytes()) for page in pages])
        print("\n| HTML to main text, one core | Pages a second |\n|---|--:|")
        print(f"| w2v | {len(pages) / ours:,.0f} |\n| trafilatura | {len(pages) / theirs:,.0f} |")


if __name__ == "__main__":
    main()
