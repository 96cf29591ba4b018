"""Runs examples/beam_pipeline.py as a user would, on any runner."""

import json
import subprocess
import sys
from pathlib import Path

from tests.helpers import planted_sentences, w2v

EXAMPLE = Path(__file__).parents[2] / "examples" / "beam_pipeline.py"


def run_example(folder, *beam_flags):
    texts = [f"<p>{' '.join(words).upper()}</p>" for words in planted_sentences()]
    texts += [f"{kind} ORD{n:06}" for n in range(50) for kind in ("Sent", "Paid", "Lost")]
    for part in range(3):
        lines = (json.dumps({"text": text}) + "\n" for text in texts[part::3])
        (folder / f"{part}.jsonl").write_text("".join(lines))
    command = [sys.executable, EXAMPLE, folder / "*.jsonl", folder / "run", *beam_flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def check_example(folder):
    assert "order_number\t3\n" in w2v("inspect", folder / "run", "vocab").stdout
    w2v("train", folder / "run", "--records", "stored")
    nearest = w2v("similar", folder / "run", "T3W1", "--topn", 3).stdout.splitlines()
    assert [line[:3] for line in nearest] == ["t3w"] * 3
