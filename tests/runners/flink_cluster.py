"""A Flink cluster on loopback, from the jars that `make test-flink` puts in .cache/flink."""

import base64
import json
import os
import socket
import sys
import time
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import psutil
from apache_beam.coders import VarIntCoder

from tests.runners.runner_helpers import kill_family

JARS = Path(__file__).parents[2] / ".cache" / "flink"
JOB_MANAGER = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
TASK_MANAGER = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
JOB_SERVER = "org.apache.beam.runners.flink.FlinkJobServerDriver"
# These JVMs live for a minute or two, in which the optimising compiler would not pay for itself.
JVM_FLAGS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g"]
JVM_FLAGS += [f"--add-opens=java.base/java.{p}=ALL-UNNAMED" for p in ("lang", "util", "nio")]
PATIENCE = 300  # seconds; only a hung cluster takes this long

CONFIG = {
    "jobmanager.rpc.address": "127.0.0.1",
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
    "rest.address": "127.0.0.1",
    "rest.bind-address": "127.0.0.1",
    "taskmanager.numberOfTaskSlots": 1,
    "heartbeat.interval": "1s",  # a dead task manager is noticed at the second failed beat
    "blob.service.cleanup.interval": 5,  # seconds for which a finished job's jars stay on disk
    "web.refresh-interval": "100ms",
    "metrics.fetcher.update-interval": "100ms",
    # Flink's start scripts, which PyPI's jars come without, would derive these.
    "taskmanager.cpu.cores": 1,
    "taskmanager.memory.task.heap.size": "512m",
    "taskmanager.memory.managed.size": "128m",
    "taskmanager.memory.network.min": "128m",
    "taskmanager.memory.network.max": "128m",
    "taskmanager.memory.framework.heap.size": "128m",
    "taskmanager.memory.framework.off-heap.size": "128m",
    "taskmanager.memory.task.off-heap.size": "0m",
    "taskmanager.memory.jvm-metaspace.size": "256m",
    "taskmanager.memory.jvm-overhead.min": "192m",
    "taskmanager.memory.jvm-overhead.max": "192m",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "the cluster hangs"
        time.sleep(0.2)
    return found


class FlinkCluster:
    def __init__(self, folder, config=(), heap="1g"):
        """`config` overrides Flink's settings. `heap` is that of each task manager."""
        self._heap = heap
        self.folder, self.processes, self.task_managers = folder, [], {}
        self.master = f"127.0.0.1:{(port := free_port())}"
        lib = JARS / "pypi" / "pyflink" / "lib"
        assert lib.exists(), "run `make test-flink`, which fetches the jars"
        self._flink_jars = [*lib.glob("flink-dist*"), *lib.glob("log4j*")]
        own = {"rest.port": port, "jobmanager.rpc.port": free_port(), "io.tmp.dirs": folder}
        lines = (f"{key}: {value}\n" for key, value in (CONFIG | dict(config) | own).items())
        (folder / "config.yaml").write_text("".join(lines))
        self.job_server_jar = self._write_job_server_jar()
        self.job_server_flags = [  # for a driver that starts its own
            f"--flink_job_server_jar={self.job_server_jar}",
            *(f"--job_server_jvm_property={flag}" for flag in JVM_FLAGS),
        ]

    def start(self, task_managers=2):
        self._flink("job-manager", JOB_MANAGER)
        self.add_task_managers(task_managers)

    def add_task_managers(self, count):
        for _ in range(count):
            name = f"task-manager-{len(self.processes)}"
            identity = f"-Dtaskmanager.resource-id={name}"
            self.task_managers[name] = self._flink(name, TASK_MANAGER, identity, heap=self._heap)
        wait_for(self._all_registered)

    def start_job_server(self):
        """Returns its endpoint."""
        port = free_port()
        ports = ["--job-port", port, "--artifact-port", 0, "--expansion-port", 0]
        where = ["--flink-master", self.master, "--artifacts-dir", self.folder / "artifacts"]
        self._java("job-server", "-jar", self.job_server_jar, *where, *ports)
        return f"localhost:{port}"

    def start_worker_pool(self):
        """What Beam's image runs for `--worker_pool`. Returns its endpoint and its process.

        It serves one task manager: they number their workers alike, and would stop each other's.
        It starts them with the `python` that is on the path.
        """
        port = free_port()
        pool = ["-m", "apache_beam.runners.worker.worker_pool_main", f"--service_port={port}"]
        return f"localhost:{port}", self._start("worker-pool", sys.executable, *pool)

    def kill(self, task_manager):
        process = self.task_managers.pop(task_manager)
        process.kill()
        process.wait()

    def stop(self):
        for process in self.processes:
            kill_family(process)
            process.wait()

    def get(self, path):
        with urlopen(f"http://{self.master}/{path}", timeout=PATIENCE) as response:
            return json.load(response)

    def jobs(self, prefix):
        return [job for job in self.get("jobs/overview")["jobs"] if job["name"].startswith(prefix)]

    def failures(self, job):
        return self.get(f"jobs/{job['jid']}/exceptions")["exceptionHistory"]["entries"]

    def vertex_names(self, job):
        """The boxes of the job's graph in Flink's console, from the sources on."""
        return [vertex["name"] for vertex in self.get(f"jobs/{job['jid']}")["vertices"]]

    def counters(self, job):
        """The totals of a finished job's Beam counters, by (namespace, name)."""
        accumulators = self.get(f"jobs/{job['jid']}/accumulators")["user-task-accumulators"]
        (beams,) = (each["value"] for each in accumulators if each["name"] == "__metricscontainers")
        totals = Counter()
        for metric in json.loads(beams)["metrics"]["attempted"]:
            if metric["urn"] == "beam:metric:user:sum_int64:v1":
                name = metric["labels"]["NAMESPACE"], metric["labels"]["NAME"]
                totals[name] += VarIntCoder().decode(base64.b64decode(metric["payload"]))
        return totals

    def subtasks(self, job, step):
        """The parallel instances of the vertex that runs `step`."""
        path = f"jobs/{job['jid']}"
        vertices = [v["id"] for v in self.get(path)["vertices"] if step in v["name"]]
        return [task for v in vertices for task in self.get(f"{path}/vertices/{v}")["subtasks"]]

    def _all_registered(self):
        for process in (self.processes[0], *self.task_managers.values()):
            assert process.poll() is None, f"Flink has stopped; its logs are in {self.folder}"
        with suppress(OSError):  # the job manager is still starting
            registered = {found["id"] for found in self.get("taskmanagers")["taskmanagers"]}
            return registered == set(self.task_managers)
        return False

    def _start(self, name, *command):
        with open(self.folder / f"{name}.log", "w") as log:
            self.processes.append(psutil.Popen(list(map(str, command)), stdout=log, stderr=log))
        return self.processes[-1]

    def _java(self, name, *arguments):
        quiet = "-Dorg.apache.logging.log4j.level=WARN"
        return self._start(name, "java", *JVM_FLAGS, quiet, *arguments)

    def _flink(self, name, main_class, *flags, heap="1g"):
        java = [f"-Xmx{heap}", "-cp", os.pathsep.join(map(str, self._flink_jars))]
        return self._java(name, *java, main_class, "--configDir", self.folder, *flags)

    def _write_job_server_jar(self):
        """Stands for Beam's fat jar, with the same main class and libraries."""
        path = self.folder / "job-server.jar"
        class_path = "\n  ".join(jar.as_uri() for jar in sorted(JARS.glob("beam/*.jar")))
        with zipfile.ZipFile(path, "w") as jar:
            manifest = f"Main-Class: {JOB_SERVER}\nClass-Path: {class_path}\n"
            jar.writestr("META-INF/MANIFEST.MF", manifest)
        return path
