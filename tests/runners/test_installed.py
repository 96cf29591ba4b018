"""w2v installed as a user or a cluster's worker would have it, out of sight of the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.helpers import planted_sentences, w2v, write_sentences
from tests.runners.runner_helpers import contents, write_corpus

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
CLOUD = ["--runner", "dataflow", "--dry_run", "--project=a-project", "--region=a-region"]
CLOUD += ["--temp_location=gs://a-bucket/tmp"]
# Ends the process before a connection, or the look-up of a name, can leave it.
OFFLINE_W2V = """
import os, sys
def guard(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print(event, arguments, file=sys.stderr, flush=True)
        os._exit(99)
sys.addaudithook(guard)
from pipelines.cli.main import main
main()
"""
BUILD_WORKER_WHEEL = """
from pathlib import Path
from pipelines.runners.package import build_wheel, worker_requirements
print(build_wheel(Path.cwd(), worker_requirements()))
"""


def run(*command, cwd):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Environment:
    """A new virtual environment that has `requirements` and their own, linked from ours."""

    def __init__(self, folder, requirements):
        venv.create(folder, symlinks=True)
        self.folder, self.python, self.w2v = folder, folder / "bin/python", folder / "bin/w2v"
        self._site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        self._linked = folder / "linked"  # outside site-packages, where pip changes nothing
        self._linked.mkdir()
        (self._site / "linked.pth").write_text(str(self._linked))
        self.link(requirements)

    def link(self, requirements):
        for distribution in closure(requirements):
            # `google` is one folder for many distributions, so its files are linked one by one.
            names = {str(f) if f.parts[0] == "google" else f.parts[0] for f in distribution.files}
            for name in names - {"..", "__pycache__"}:
                if not (link := self._linked / name).is_symlink():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(distribution.locate_file(name))

    def pip(self, *arguments):
        return self.run(sys.executable, "-m", "pip", "--python", self.python, *arguments)

    def run(self, *command):
        return run(*command, cwd=self.folder)


def closure(requirements):
    found, seen, pending = {}, set(), [(Requirement(text), "") for text in requirements]
    while pending:
        needed, extra = pending.pop()
        if needed.marker and not needed.marker.evaluate({"extra": extra}):
            continue
        name = canonicalize_name(needed.name)
        found[name] = distribution = metadata.distribution(name)
        for wanted in {"", *needed.extras} - {e for n, e in seen if n == name}:
            seen.add((name, wanted))
            pending += [(Requirement(text), wanted) for text in distribution.requires or ()]
    return found.values()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that builds leave nothing in ours."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*author, "commit", "--message=Copy"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def from_wheel(repository, tmp_path_factory):
    built = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", built, cwd=repository)  # by way of an sdist
    environment = Environment(tmp_path_factory.mktemp("wheel"), PROJECT["dependencies"])
    environment.pip("install", "--no-deps", *built.glob("*.whl"))
    return environment


@pytest.fixture(scope="module")
def from_git(repository, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("git"), PROJECT["dependencies"])
    environment.pip("install", "--no-deps", f"git+{repository.as_uri()}")
    return environment


@pytest.fixture(scope="module")
def with_extra(from_wheel):
    from_wheel.pip("install", "--no-compile", *PROJECT["optional-dependencies"]["dataflow"])
    return from_wheel


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_an_installed_command_trains(source, request, tmp_path):
    installed = request.getfixturevalue(source)
    corpus = write_sentences(tmp_path / "corpus.txt", planted_sentences())
    installed.run(installed.w2v, "run", corpus, "-o", tmp_path / "run", "--pretokenized")
    nearest = installed.run(installed.w2v, "similar", tmp_path / "run", "t3w1", "--topn", 1)
    assert nearest.startswith("t3w")
    where = installed.run(installed.python, "-c", "import pipelines; print(pipelines.__file__)")
    assert where.startswith(str(installed.folder))


def test_dataflow_without_its_extra_says_what_to_install(from_git, tmp_path):
    arguments = [*write_corpus(tmp_path, 1), "-o", tmp_path / "run", f"--shared_mount={tmp_path}"]
    with pytest.raises(AssertionError, match="Install w2v's `dataflow` extra"):
        from_git.run(from_git.python, "-c", OFFLINE_W2V, "prepare", *arguments, *CLOUD)


def test_a_dry_run_builds_the_job_and_contacts_nobody(with_extra, tmp_path):
    arguments = [*write_corpus(tmp_path, 2), "-o", tmp_path / "run", f"--shared_mount={tmp_path}"]
    command = [with_extra.python, "-c", OFFLINE_W2V, "prepare", *arguments, *CLOUD]

    job = json.loads(with_extra.run(*command))
    assert job["name"].startswith("w2v-prepare-")
    assert job["steps"][1:4] == ["Clean", "Sign", "Deduplicate"]
    assert (job["project"], job["region"]) == ("a-project", "a-region")
    python = "{}.{}".format(*sys.version_info)
    assert job["image"].endswith(f"beam_python{python}_sdk:{metadata.version('apache-beam')}")
    assert {*job["staged"]} == {f"w2v-{PROJECT['version']}-py3-none-any.whl", "extra_packages.txt"}
    names = {Requirement(pin).name for pin in job["requirements"]}
    assert {"gcsfs", "rjieba"} <= names
    assert "torch" not in names
    assert not (tmp_path / "run" / "clean").exists()

    job = json.loads(with_extra.run(*command, "--sdk_container_image=example.com/w2v:worker"))
    assert (job["image"], job["requirements"]) == ("example.com/w2v:worker", [])


def test_the_workers_package_runs_every_stage_with_only_what_it_declares(from_git, tmp_path):
    wheel = from_git.run(from_git.python, "-c", BUILD_WORKER_WHEEL).strip()
    worker = Environment(tmp_path / "worker", [])
    worker.pip("install", "--no-deps", wheel)
    ask = "from importlib.metadata import requires; print(*requires('w2v'))"
    worker.link(worker.run(worker.python, "-c", ask).split())
    assert "torch" not in worker.pip("list")

    corpus, there, here = write_corpus(tmp_path, 2), tmp_path / "there", tmp_path / "here"
    worker_w2v = [worker.python, "-c", "from pipelines.cli.main import main; main()"]
    worker.run(*worker_w2v, "prepare", *corpus, "-o", there)
    worker.run(*worker_w2v, "emit", there)
    w2v("prepare", *corpus, "-o", here)
    w2v("emit", here)
    stages = ("vocab", "ids", "records")
    assert contents(there, stages) == contents(here, stages)
