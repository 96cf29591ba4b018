"""Packs the installed w2v as a wheel, so that workers run the driver's own code.

It is made from the imported packages and their metadata, and so needs no checkout and no build.
"""

import base64
import hashlib
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata, resources
from pathlib import Path
from tempfile import TemporaryDirectory

from apache_beam.options.pipeline_options import PipelineOptions, SetupOptions
from packaging.requirements import Requirement

NOT_ON_WORKERS = {"torch"}  # gigabytes that no stage imports
FILE_SYSTEMS = ("gcsfs", "s3fs")


@contextmanager
def shipped_package(options: PipelineOptions, requirements: list[str]) -> Iterator[None]:
    """Has Beam install w2v on each worker, unless the user ships it with --setup_file."""
    setup = options.view_as(SetupOptions)
    with TemporaryDirectory(prefix="w2v-package-") as folder:
        if not setup.setup_file:
            wheel = build_wheel(Path(folder), requirements)
            setup.extra_packages = [*(setup.extra_packages or ()), str(wheel)]
        yield


def worker_requirements() -> list[str]:
    """Pinned to the driver's versions, since another segmenter or detector gives other words."""
    declared = map(Requirement, metadata.requires("w2v") or ())
    names = {r.name for r in declared if not r.marker or r.marker.evaluate({"extra": ""})}
    pins = [f"{name}=={metadata.version(name)}" for name in sorted(names - NOT_ON_WORKERS)]
    for name in FILE_SYSTEMS:
        with suppress(metadata.PackageNotFoundError):
            pins.append(f"{name}=={metadata.version(name)}")
    return pins


def build_wheel(folder: Path, requirements: list[str]) -> Path:
    version = metadata.version("w2v")
    info = f"w2v-{version}.dist-info"
    about = ["Metadata-Version: 2.1", "Name: w2v", f"Version: {version}"]
    files = dict(_sources()) | {
        f"{info}/METADATA": _lines(*about, *(f"Requires-Dist: {r}" for r in requirements)),
        f"{info}/WHEEL": _lines("Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any"),
    }
    record = (f"{name},sha256={_digest(data)},{len(data)}" for name, data in files.items())
    files[f"{info}/RECORD"] = _lines(*record, f"{info}/RECORD,,")
    path = folder / f"w2v-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
    return path


def _sources() -> Iterator[tuple[str, bytes]]:
    for package in ("pipelines", "w2v_core"):
        root = Path(str(resources.files(package)))
        for file in sorted(root.rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                yield file.relative_to(root.parent).as_posix(), file.read_bytes()


def _lines(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
