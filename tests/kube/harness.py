"""Runs `berth kube`, and makes the objects and certificates that its tests need."""
import ctypes
import http.client
import json
import os
import re
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

BERTH = os.environ.get("BERTH", str(Path(__file__).resolve().parents[2] / "build" / "berth"))
# No test may reach a proxy, or the cluster that it happens to run in.
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.lower().endswith("_proxy") and not name.startswith("KUBE")}
NO_ELECTION = {"leaderElection": {"leaderElect": False}}


def spawn(command, log):
    """Starts a process that does not outlive this one."""
    prctl, set_parent_death_signal = ctypes.CDLL(None).prctl, 1
    with open(log, "w") as output:
        return subprocess.Popen(command, stdout=output, stderr=output, env=ENVIRONMENT,
                                preexec_fn=lambda: prctl(set_parent_death_signal, signal.SIGKILL))


def eventually(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.03)
    return result


def certify(folder, name, authority=None, names=None):
    """Writes NAME.crt and NAME.key: an authority's, or else signed by one."""
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
               "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
    if authority:
        command += ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key", "-addext", "basicConstraints=CA:FALSE"]
    if names:
        command += ["-addext", f"subjectAltName={names}"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def write_kubeconfig(path, cluster, user):
    path.write_text(json.dumps({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}], "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}))
    return path


def write_configuration(path, fields):
    path.write_text(json.dumps(
        {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", **fields}))
    return path


def node(name, cpu="4", **spec):
    room = {"cpu": cpu, "memory": "64Gi", "pods": "110"}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
            "spec": spec, "status": {"capacity": room, "allocatable": room}}


def pod(name, cpu="1", labels=None, **spec):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default", "labels": labels or {}},
            "spec": {"schedulerName": "berth", **spec,
                     "containers": [{"name": "main", "image": "main", "resources": {"requests": {"cpu": cpu}}}]}}


def condition(a_pod, kind):
    return next((c for c in a_pod.get("status", {}).get("conditions", []) if c["type"] == kind), {})


class Berth:
    def __init__(self, store, kubeconfig, configuration=None, flags=()):
        self.store, self.log_path = store, store.with_suffix(".log")
        command = [BERTH, "kube", "--db", store, "--kubeconfig", kubeconfig, *flags]
        if "--listen" not in flags:
            command += ["--listen", "127.0.0.1:0"]
        if configuration is not None:
            command += ["--config", write_configuration(store.with_suffix(".json"), configuration)]
        self.process = spawn(command, self.log_path)

    def log(self):
        return self.log_path.read_text()

    def says(self, pattern):
        def look():
            ended = self.process.poll() is not None
            found = re.search(pattern, self.log())
            assert found or not ended, f"berth ended without saying {pattern!r}:\n{self.log()}"
            return found
        return eventually(look, f"berth to say {pattern!r}")

    def get(self, path):
        connection = http.client.HTTPConnection("127.0.0.1", int(self.says(r"/metrics on 127.0.0.1:(\d+)\n")[1]))
        try:
            connection.request("GET", path)
            answer = connection.getresponse()
            return answer.status, answer.read().decode().strip()
        finally:
            connection.close()

    def becomes(self, state):
        eventually(lambda: self.get("/readyz")[1] == state, f"berth to be {state}")
        return self

    def metric(self, name):
        return float(re.search(f"^{re.escape(name)} (.+)$", self.get("/metrics")[1], re.MULTILINE)[1])

    def read(self, *arguments):
        """What a command that only reads the store prints."""
        return json.loads(subprocess.run([BERTH, *arguments, "--db", self.store, "-o", "json"],
                                         check=True, stdout=subprocess.PIPE).stdout)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="berth-kube-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_berth(self, kubeconfig, configuration=None, store="store", flags=()):
        berth = Berth(self.folder / store, kubeconfig, configuration, flags)
        # Shown only if the test fails.
        self.addCleanup(lambda: print(f"--- {store}\n{berth.log()}"))
        # A test may have seen all that it waits for before a sanitizer ends the process.
        self.addCleanup(lambda: self.assertNotRegex(berth.log(), "Sanitizer|runtime error:"))
        self.addCleanup(berth.kill)
        return berth


def main():
    unittest.main(buffer=True)
