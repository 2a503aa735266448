"""Runs the program named by $BERTH in a scratch directory, and builds manifests for it."""

import contextlib
import json
import os
import resource
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PROGRAM = str(Path(os.environ["BERTH"]).resolve())
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "BERTH_DB"}
SANITIZED = os.environ.get("BERTH_SANITIZED") == "1"
HOSTNAME = "kubernetes.io/hostname"
NOW = ["--now", "2030-01-01T00:00:00Z"]
DEMO = Path(__file__).resolve().parents[2] / "tools" / "demo"


def manifest(api_version, kind, name, labels=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": labels or {}}, **fields}


def node(name, cpu="4", labels=None, **spec):
    capacity = {"cpu": cpu, "memory": "8Gi", "pods": "110"}
    return manifest("v1", "Node", name, {HOSTNAME: name, **(labels or {})}, spec=spec, status={"capacity": capacity})


def pod(name, cpu="1", labels=None, claim=None, **spec):
    spec["containers"] = [{"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}]
    if claim:
        spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
    return manifest("v1", "Pod", name, labels, spec=spec)


def deployment(name, replicas, cpu="1"):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, cpu)["spec"]}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return manifest("apps/v1", "Deployment", name, spec=spec)


def storage_class(name, binding="WaitForFirstConsumer"):
    return manifest("storage.k8s.io/v1", "StorageClass", name, provisioner="disk.example", volumeBindingMode=binding)


def claim(name, class_name):
    spec = {
        "storageClassName": class_name, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}
    }
    return manifest("v1", "PersistentVolumeClaim", name, spec=spec)


def gang(name, minimum, members, cpu="1"):
    group = manifest("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, spec={"minMember": minimum})
    return [group, *(pod(f"{name}-{i}", cpu, {"scheduling.x-k8s.io/pod-group": name}) for i in range(members))]


def configuration(**fields):
    return json.dumps({"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", **fields})


def as_list(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})


class ProgramTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.store = self.scratch / "berth-state"

    def write(self, name, text):
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return name

    def run_berth(self, *words, stdin="", code=0, environment=None, limits=None):

        def set_limits():
            for name, limit in limits.items():
                resource.setrlimit(name, (limit, limit))

        done = subprocess.run([PROGRAM, *map(str, words)], cwd=self.scratch, env={**ENVIRONMENT, **(environment or {})},
                              input=stdin, capture_output=True, encoding="utf-8", timeout=120,
                              preexec_fn=set_limits if limits else None)
        self.assertEqual(done.returncode, code, f"berth {words}\n{done.stdout}{done.stderr}")
        return done

    def start(self, *words, **streams):
        streams.setdefault("stdout", subprocess.DEVNULL)
        process = subprocess.Popen([PROGRAM, *words], cwd=self.scratch, env=ENVIRONMENT, **streams)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def berth(self, *words, **options):
        return self.run_berth(*words, **options).stdout

    def error(self, *words, code=1, **options):
        return self.run_berth(*words, code=code, **options).stderr

    def json(self, *words, **options):
        return json.loads(self.berth(*words, "-o", "json", **options))

    def rows(self, *words, **options):
        """The words of each line of a table, less its heading."""
        return [line.split() for line in self.berth(*words, **options).splitlines()[1:]]

    def apply(self, *objects, flags=()):
        return self.berth("apply", "-f", "-", *flags, stdin=as_list(objects))

    def schedule(self, *objects, flags=(), **options):
        return self.berth("schedule", "-f", "-", *flags, stdin=as_list(objects), **options)

    def placements(self, *flags):
        return {
            p["metadata"]["name"]: p["spec"].get("nodeName")
            for p in self.json("get", "pods", "-A", *flags)["items"]
        }

    def files(self):
        return {path: path.read_bytes() for path in self.store.rglob("*") if path.is_file()}

    @contextlib.contextmanager
    def stalled_writer(self):
        """A `schedule --no-confirm` that has made its effects, and blocks on a full pipe with the store open."""
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writer, bytes(4096))
        os.set_blocking(writer, True)
        process = self.start("schedule", "--no-confirm", stdout=writer)
        try:
            while not self.json("effects"):
                self.assertIsNone(process.poll())
                time.sleep(0.01)
            yield process
        finally:
            process.kill()
            process.wait()
            os.close(reader)
            os.close(writer)
