"""Runs commands in this process, so that torch and Beam load once for all the tests."""

from pipelines.cli.main import parse
from tests.helpers import write_sentences
from w2v_core.run.experiments import ExperimentLog
from w2v_core.store.files import Store

QUICK = ("--records", "live", "--workers", 1, "--vector-size", 32)


def command(*argv):
    args = parse(list(map(str, argv)))
    args.main(args)


def prepared(folder, sentences, *flags):
    text = write_sentences(folder / "corpus.txt", sentences)
    command("prepare", text, "-o", folder / "run", "--pretokenized", "--workers", 1, *flags)
    return folder / "run"


def logged(folder):
    return ExperimentLog(Store(folder)).all()
