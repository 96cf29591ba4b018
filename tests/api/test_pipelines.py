"""`from pipelines import prepare, run, update`. Each call starts processes, so few are quick."""

import json
import logging
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from textwrap import dedent

import numpy as np
import psutil
import pyarrow as pa
import pytest

from pipelines import prepare, run, update
from tests.helpers import call, planted_sentences, stage_files, topic_purity, write_sentences
from w2v_core import KeyedVectors
from w2v_core.errors import DivergedError, HeldReleaseError, UserError
from w2v_core.run.child import Child

TEXTS = [" ".join(words) for words in planted_sentences()]
QUICK = {"records": "live", "workers": 1, "vector_size": 16}

# It has no main guard, and prints what a call changed in its process.
SCRIPT = """
    import gc, json, logging, os, signal, psutil
    from pipelines import run

    def state():
        loggers = [logging.getLogger(name) for name in ("", "pipelines", "w2v_core")]
        return (
            [signal.getsignal(number) for number in signal.valid_signals()],
            [(one.level, one.propagate, [*one.handlers], [*one.filters]) for one in loggers],
            gc.get_threshold(), gc.isenabled(), dict(os.environ),
        )

    print("the script runs")
    os.environ["MARK"] = os.getcwd()
    before = state()
    wv = run("corpus/", output="run", vector_size=200, records="live", workers=2)
    marked = psutil.process_iter(["environ", "status"])
    left = [p.pid for p in marked if (p.info["environ"] or {}).get("MARK") == os.getcwd()]
    print(json.dumps({"size": wv.vector_size, "same": state() == before, "left": left}))
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def data_files(folder):
    return {path.name: path.stat().st_ctime_ns for path in folder.glob("python-data/*")}


def sentences_of(folder):
    return sorted(call("inspect", folder, "sentences").splitlines())


@pytest.mark.parametrize(
    "how", ["file", *(pytest.param(how, marks=pytest.mark.slow) for how in ("-c", "-"))]
)
def test_a_script_runs_once_and_its_process_stays_as_it_was(tmp_path, how):
    write_sentences(tmp_path / "corpus/a.txt", planted_sentences())
    (tmp_path / "script.py").write_text(script := dedent(SCRIPT))
    arguments = {"file": ["script.py"], "-c": ["-c", script], "-": ["-"]}[how]
    done = subprocess.run(
        [sys.executable, *arguments], input=script, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    *said, report = done.stdout.splitlines()
    assert said == ["the script runs"]
    assert json.loads(report) == {"size": 200, "same": True, "left": []}
    for line in ("clean (", "train: window=5", "train: epoch 5/5", "diagnosis"):
        assert line in done.stderr
    assert "--" not in done.stderr.replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        (
            run,
            {"vector_sise": 8},
            r"run\(\) takes no keyword 'vector_sise'. Did you mean vector_size",
        ),
        (run, {"pair": "x"}, "Did you mean pairs"),
        (run, {"sg": 1}, 'model="skipgram"'),
        (run, {"no_fold_case": True}, "fold_case=False"),
        (run, {"flink_master": "x"}, "beam_options"),
        (run, {"max_drift": 1}, r"only to update\(\)"),
        (run, {"min_count": np.int64(-1)}, "^min_count must be at least 0, not -1"),
        (run, {"hs": 1}, "^hs must be True or False, not 1"),
        (run, {"trial": "no"}, "trial must be True or False"),
        (run, {"reset": ["min_cont"]}, "Did you mean min_count"),
        (run, {"beam_options": ["--a"]}, "must be a dict"),
        (run, {"beam_options": {"dry_run": True}}, r"Give dry_run to prepare\(\)"),
        (run, {"output": None}, "needs a folder"),
        (run, {"data": TEXTS}, "not both"),
        (update, {"watch": 5}, "in a loop"),
        (update, {"trial": True}, r"Only run\(\)"),
        (prepare, {"pairs": "x"}, "no vectors to score"),
    ],
)
def test_a_wrong_keyword_is_refused_with_a_remedy(tmp_path, function, keywords, message):
    with pytest.raises(UserError, match=message):
        function("corpus", **{"output": "run"} | keywords)
    assert not list(tmp_path.iterdir())


def test_the_drivers_error_names_keywords_and_leaves_a_path_alone(tmp_path):
    with pytest.raises(UserError, match='batch_size applies only to engine="autograd"'):
        run(tmp_path, "run", batch_size=8)
    with pytest.raises(UserError, match=r"/no --min-count 5 does not exist"):
        run(tmp_path / "no --min-count 5", "run")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_errors_of_workers_and_of_the_trainer_are_raised(tmp_path):
    table = {"question": ["where is the old town hall"], "answer": ["it is by the river"]}
    with pytest.raises(UserError, match='Choose with text_field="NAME"'):
        prepare(table, "run")
    assert not data_files(tmp_path / "run")
    with pytest.raises(DivergedError, match=r"Training diverged .* Lower alpha, from 1000"):
        run(TEXTS, "run", alpha=1000, **QUICK)
    with pytest.raises(UserError, match=r"^watch_words names nonesuch, which"):
        run(TEXTS, "run", watch_words=["t0w0", "nonesuch"], nproc=2, **QUICK)


@pytest.mark.slow
def test_a_call_gives_what_the_command_gives(tmp_path, caplog, capfd):
    corpus = write_sentences(tmp_path / "corpus.txt", planted_sentences())
    (tmp_path / "pairs.tsv").write_text("t0w0\tt0w1\t9\nt0w0\tt1w1\t1\nt2w0\tt2w1\t8\n")
    (tmp_path / "stop.txt").write_text("t7w0\n")
    (tmp_path / "c.toml").write_text("epochs = 3\nwindow = 9\n")
    call(
        "run", corpus, "-o", "command", "--config", "c.toml", "--window", 2, "--deterministic",
        "--stop-words", "stop.txt", "--records", "live", "--workers", 1, "--vector-size", 16,
    )  # fmt: skip
    capfd.readouterr()
    with caplog.at_level(logging.INFO), ThreadPoolExecutor() as threads:
        wv = threads.submit(
            run, [corpus], tmp_path / "run", config=tmp_path / "c.toml", window=np.int32(2),
            deterministic=np.True_, stop_words=tmp_path / "stop.txt", pairs="pairs.tsv", **QUICK,
        ).result()  # fmt: skip
    assert np.array_equal(wv.vectors, KeyedVectors.load("command").vectors)
    assert "train: epoch 3/3" in caplog.text and "pairs:pairs" in caplog.text
    assert capfd.readouterr() == ("", "")  # since the program's logging took every line

    again = run(output="run", workers=1, verbose=False)
    assert np.array_equal(again.vectors, wv.vectors)
    assert capfd.readouterr() == ("", "")
    assert "t7w0" in run(output="run", reset="stop_words", trial=True)
    assert "t7w0" not in KeyedVectors.load("run")


@pytest.mark.slow
def test_data_resumes_and_updates_as_files_do(tmp_path, capsys):
    first = run(TEXTS, "run", **QUICK)
    assert topic_purity(first.index_to_key, first.vectors) > 0.95
    stored = data_files(tmp_path / "run")
    capsys.readouterr()
    same = update(pa.chunked_array([TEXTS[:7], TEXTS[7:]], pa.large_string()), "run")
    assert np.array_equal(same.vectors, first.vectors)
    assert "nothing is new" in capsys.readouterr().err
    assert data_files(tmp_path / "run") == stored

    more = [*TEXTS, *(f"t1w{i} novel t1w{i + 1}" for i in range(9))]
    with pytest.raises(UserError, match="no column 'txet'"):  # which must not make old rows new
        update({"text": more, "id": range(len(more))}, "run", text_field="txet")
    with pytest.raises(HeldReleaseError, match=r"drifted by .* over max_drift=0\.") as held:
        update(iter(more), "run", max_drift=0)
    assert "novel" in KeyedVectors.load(held.value.release)
    assert "novel" not in KeyedVectors.load("run")
    assert "novel" in update(output="run", max_drift=1)
    assert "from scratch" not in capsys.readouterr().err
    assert stored.keys() < data_files(tmp_path / "run").keys()

    shutil.copytree("run", "copy")
    prepare(TEXTS[100:200], "run")
    call("prepare", "-o", "copy")  # from its own data
    assert "novel" in call("inspect", "copy", "vocab")
    assert len(data_files(tmp_path / "run")) == 1
    prepare(write_sentences(tmp_path / "corpus.txt", planted_sentences()), "run")
    assert not data_files(tmp_path / "run")


@pytest.mark.slow
def test_lists_and_pandas_data_read_as_their_files_do(tmp_path):
    pd = pytest.importorskip("pandas")
    prepare([["A", "b c"], None, ("A", 7)], "run", min_count=1, lists="tokens")
    assert sorted(call("inspect", "run", "vocab").splitlines()) == ["7\t1", "A\t2", "b c\t1"]

    times = pd.to_datetime(["2024-01-01 10:05", "2024-01-01 10:00", "2024-01-01 12:00"] * 2)
    events = pd.DataFrame(
        {"who": pd.Categorical([*"aaabbb"]), "what": [1, 2, 3, 4, 5, None], "secret": "x"},
        index=times.rename("when"),
    )
    fields = {"user_field": "who", "item_field": "what", "time_field": "when"}
    prepare(events, "run", session_gap=timedelta(minutes=30), **fields)
    assert [line for line in sentences_of("run") if " " in line] == ["2 1", "5 4"]
    stored = data_files(tmp_path / "run")
    prepare(events.assign(secret="y"), "run")  # the fields are remembered
    assert data_files(tmp_path / "run") == stored

    edges = pd.DataFrame([["a", "b"], ["b", "c"]], index=[9, 4])
    edges.to_csv("edges.csv", header=["s", "t"], index=False)
    prepare(edges, "run", source_field=0, target_field=1)
    prepare("edges.csv", "file", source_field="s", target_field="t", min_count=1)
    assert stage_files(tmp_path / "run", "ids") == stage_files(tmp_path / "file", "ids")


@pytest.mark.slow
def test_data_goes_to_an_object_store_where_a_cluster_can_read_it(bucket, capsys):
    assert "t0w0" in run(TEXTS, bucket, **QUICK)
    capsys.readouterr()
    run(TEXTS, bucket)
    assert "clean: up to date" in capsys.readouterr().err
    with pytest.raises(UserError, match=r'runner="dataflow" needs beam_options\["region"\] and'):
        prepare(TEXTS, bucket, runner="dataflow", beam_options={"project": "p"})


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_caller_leaves_a_checkpoint_and_no_process(tmp_path, stop):
    write_sentences(tmp_path / "corpus.txt", planted_sentences())
    script = f"""
        import pipelines, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pipelines.run("corpus.txt", "run", epochs=10**6, **{QUICK})
    """
    with psutil.Popen([sys.executable, "-c", dedent(script)], stderr=subprocess.PIPE) as caller:
        try:
            assert any(b"epoch 2/" in line for line in caller.stderr)
            started = caller.children(recursive=True)
        finally:
            caller.send_signal(stop)
        said = caller.communicate(timeout=60)[1]
    assert (b"KeyboardInterrupt" in said) == (stop == signal.SIGINT)
    _, alive = psutil.wait_procs(started, timeout=20)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert list((tmp_path / "run/checkpoints").iterdir())


def test_an_unforeseen_error_in_a_child_keeps_its_message_and_traceback():
    with closing(Child("pipelines.api", "driver")) as child, pytest.raises(RuntimeError) as raised:
        child.call({})
    assert str(raised.value) == "KeyError: 'output'"
    assert "in dispatch" in raised.value.__notes__[0]


def test_importing_the_package_loads_no_library():
    code = "import pipelines, sys; print({'numpy', 'pyarrow', 'fsspec'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.slow
def test_a_failed_call_leaves_the_earlier_data(tmp_path):
    prepare(TEXTS, tmp_path, workers=1)
    files, ids = {*tmp_path.glob("python-data/*")}, stage_files(tmp_path, "ids")
    with pytest.raises(UserError, match="too small"):
        prepare(data=TEXTS[:3], output=tmp_path, min_count=10_000, workers=1)
    assert {*tmp_path.glob("python-data/*")} == files
    prepare(output=tmp_path, workers=1)
    assert stage_files(tmp_path, "ids") == ids
