"""The files in deploy/ ask of w2v and torchrun only what those take."""

import os
import re
import shlex
import subprocess
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from pipelines.cli.flags import chosen_settings
from pipelines.cli.main import parse
from pipelines.runners import dataflow, flink
from pipelines.runners.options import parse_options
from w2v_core.config import Settings

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
VARIABLES = {
    **dict.fromkeys(("PROJECT", "REGION", "TEMP", "IMAGE", "SLURM_JOB_NODELIST"), "x"),
    **{f"SLURM_{name}": "2" for name in ("NNODES", "JOB_ID", "CPUS_PER_TASK")},
}


def from_script(name, folder):
    """Runs the script, with programs on its path that only print their command line."""
    for program in ("w2v", "srun", "scontrol"):
        (folder / program).write_text(f'#!/bin/sh\nprintf "%s\\n" {program} "$@"\n')
        (folder / program).chmod(0o755)
    environment = {"PATH": f"{folder}{os.pathsep}{os.defpath}", **VARIABLES}
    command = ["bash", DEPLOY / name, "s3://bucket/in", "s3://bucket/out"]
    return subprocess.check_output(command, env=environment, text=True).splitlines()


def from_manifest(name, _folder):
    *_, job = yaml.safe_load_all((DEPLOY / name).read_text())
    spec = job["spec"].get("jobTemplate", job)["spec"]
    (container,) = spec["template"]["spec"]["containers"]
    return [word.replace("$(JOB_COMPLETION_INDEX)", "0") for word in container["command"]]


def from_text(name, _folder):
    (command,) = re.findall(r'\bw2v update [^"\n]+', (DEPLOY / name).read_text())
    return shlex.split(command)


COMMANDS = {
    "flink.sh": from_script,
    "dataflow.sh": from_script,
    "train.sbatch": from_script,
    "train-job.yaml": from_manifest,
    "update-cronjob.yaml": from_manifest,
    "w2v-update.service": from_text,
    "airflow_dag.py": from_text,
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_w2v_command_parses(name, tmp_path):
    words = COMMANDS[name](name, tmp_path)
    args = parse(words[words.index("w2v") + 1 :])
    runner = Settings.of(chosen_settings(args)).runner
    unknown = args.beam_flags
    if runner != "local":
        flags = {"flink": flink.FLAGS, "dataflow": dataflow.FLAGS}[runner]
        _, unknown = parse_options(args.beam_flags, runner, flags)
    assert not unknown


@pytest.mark.parametrize("name", ["train.sbatch", "train-job.yaml"])
def test_the_torchrun_command_parses(name, tmp_path):
    from torch.distributed.run import parse_args

    words = COMMANDS[name](name, tmp_path)
    args = parse_args(words[words.index("torchrun") + 1 :])
    assert (args.no_python, args.training_script, args.nnodes) == (True, "w2v", "2")


def test_torchrun_waits_for_a_checkpoint_nearly_as_long_as_the_scheduler():
    *_, job = yaml.safe_load_all((DEPLOY / "train-job.yaml").read_text())
    pod, script = job["spec"]["template"]["spec"], (DEPLOY / "train.sbatch").read_text()
    variables = {each["name"]: each["value"] for each in pod["containers"][0]["env"]}
    for grace, waits in [
        (pod["terminationGracePeriodSeconds"], variables["TORCH_ELASTIC_SHUTDOWN_TIMEOUT"]),
        re.findall(r"(?s)TERM@(\d+).*export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=(\d+)", script)[0],
    ]:
        assert 0.9 * int(grace) <= int(waits) < int(grace)


def task_managers():
    """Their deployment's spec, its Flink container, and that container's settings."""
    *_, deployment = yaml.safe_load_all((DEPLOY / "flink-cluster.yaml").read_text())
    container = deployment["spec"]["template"]["spec"]["containers"][0]
    (properties,) = (e["value"] for e in container["env"] if e["name"] == "FLINK_PROPERTIES")
    return deployment["spec"], container, yaml.safe_load(properties)


def test_task_managers_keep_state_on_a_disk_of_their_own():
    spec, container, settings = task_managers()
    mounts = {mount["mountPath"]: mount["name"] for mount in container["volumeMounts"]}
    volumes = {volume["name"]: volume for volume in spec["template"]["spec"]["volumes"]}
    assert settings["state.backend.type"] == "rocksdb"
    assert volumes[mounts[settings["io.tmp.dirs"]]]["emptyDir"].get("medium") != "Memory"


def test_task_managers_have_network_buffers_for_every_slot_of_the_cluster():
    spec, _, settings = task_managers()
    slots, edges = settings["taskmanager.numberOfTaskSlots"], 64
    needed = slots * edges * (3 * slots * spec["replicas"] + 2) * 32 * 2**10  # docs/clusters.md
    assert int(settings["taskmanager.memory.network.min"].removesuffix("g")) * 2**30 >= needed


def test_the_service_keeps_compiled_code_where_it_may_write():
    unit = (DEPLOY / "w2v-update.service").read_text()
    (writable,) = re.findall(r"^CacheDirectory=(.*)", unit, re.M)
    for variable in ("NUMBA_CACHE_DIR", "TRITON_CACHE_DIR"):
        assert re.search(rf"^Environment=.*\b{variable}=%C/{writable}\b", unit, re.M)


def test_images_and_jars_are_of_the_pinned_beam():
    version = metadata.version("apache-beam")
    assert f"_sdk:{version} " in (DEPLOY / "Dockerfile").read_text()
    assert f"<version>{version}</version>" in (ROOT / "tests/runners/pom.xml").read_text()
