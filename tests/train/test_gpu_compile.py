"""The kernels compile for an H100, with the arguments that the engine really passes.

Triton chooses between interpreter and compiler on import, so this file runs itself as a program.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

CASES = {
    "skipgram": {"vector_size": 128},
    "cbow": {"vector_size": 300, "model": "cbow", "hs": True, "negative": 5},
    "plain cbow": {"model": "cbow", "negative": 15},
    "widest": {"vector_size": 2**14, "hs": True},
}


def compile_kernels(chosen):
    """Runs the engine with each launch turned into a compilation. Gives each variant's PTX."""
    from triton.backends.compiler import GPUTarget
    from triton.runtime import JITFunction, driver

    from tests.train.engine_helpers import as_stored, dataset_of, random_sentences, spans_of, zipf
    from w2v_core.train.engines.gpu.engine import GpuEngine
    from w2v_core.train.tables import Tables

    h100 = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
    )
    driver.set_active(h100)
    variants = {}

    def compile_only(kernel, grid):
        def launch(*arguments, **constants):
            if kernel.__name__ == "subsample":
                arguments[0].fill_(True)
            compiled = kernel.warmup(*arguments, grid=grid, **constants)
            variants.setdefault(kernel.__name__, {})[compiled.hash] = compiled.asm["ptx"]
            return compiled

        return launch

    JITFunction.__getitem__ = compile_only
    live = dataset_of(random_sentences(zipf(20), [16, 1031, 1]), shards=3, **chosen)
    tables = Tables.initial(live.corpus.counts, live.settings, "cpu")
    for dataset in (live, as_stored(live)):
        engine = GpuEngine(tables, dataset, 1)
        engine.compiled()
        for span in spans_of(dataset):
            draw = engine.open(0, span.shard)
            for batch in span.batches:
                engine.learn(draw, range(batch, batch + 1), 0.05)
    return {name: list(found.values()) for name, found in variants.items()}


@pytest.fixture(scope="module")
def ptx():
    pytest.importorskip("triton")
    done = subprocess.run(
        [sys.executable, "-m", "tests.train.test_gpu_compile"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"TRITON_INTERPRET": "0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("case", CASES)
def test_a_run_compiles_each_kernel_once(ptx, case):
    counts = {name: len(variants) for name, variants in ptx[case].items()}
    assert counts == {"subsample": 1, "fill_records": 1, "learn_records": 1}


@pytest.mark.parametrize("case", CASES)
def test_rows_are_read_past_l1_and_added_to_four_floats_at_a_time(ptx, case):
    (code,) = ptx[case]["learn_records"]
    assert ".target sm_90" in code
    assert "ld.global.cg.v4" in code
    assert "relaxed.add.v4.f32" in code


if __name__ == "__main__":
    print(json.dumps({case: compile_kernels(chosen) for case, chosen in CASES.items()}))
