"""A real etcd and kube-apiserver on loopback, with berth.yaml applied. There is no kubelet."""
import http.client
import json
import os
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ENVIRONMENT, certify, eventually, spawn, write_kubeconfig

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PREFIX = Path(os.environ.get("BERTH_CONTROL_PLANE") or CACHE / "berth" / "control-plane")
MANIFEST = Path(__file__).resolve().parents[2] / "tools" / "kube" / "berth.yaml"
PODS = "/api/v1/namespaces/default/pods"
SKIPPED = 77


def require():
    if not any(PREFIX.glob("installed-*")):
        print("These need a Kubernetes control plane, which tests/kube/install-control-plane installs.")
        sys.exit(1 if os.environ.get("CI") == "true" else SKIPPED)


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in sockets]
    for listener in sockets:
        listener.close()
    return ports


class ControlPlane:
    def __init__(self):
        self.temporary = tempfile.TemporaryDirectory(prefix="berth-cluster-")
        self.folder, self.processes = Path(self.temporary.name), {}
        self.token = secrets.token_hex(16)
        self.port, self.etcd_port, self.peer_port = free_ports(3)

    def start(self, *api_flags):
        self.api_flags = api_flags
        certify(self.folder, "authority")
        certify(self.folder, "server", "authority", "IP:127.0.0.1")
        self.tls = ssl.create_default_context(cafile=self.folder / "authority.crt")
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        (self.folder / "tokens").write_text(f"{self.token},admin,admin,system:masters\n")
        cluster = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": "authority.crt"}
        self.admin = write_kubeconfig(self.folder / "admin", cluster, {"token": self.token})

        client, peer = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{self.peer_port}"
        self.run("etcd", f"--data-dir={self.folder}/etcd", f"--listen-client-urls={client}",
                 f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}",
                 f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}")
        self.start_api_server()
        self.kubectl("apply", "-f", MANIFEST)
        token = self.kubectl("create", "token", "berth", "-n", "kube-system").strip()
        self.kubeconfig = write_kubeconfig(self.folder / "berth", cluster, {"token": token})

    def start_api_server(self):
        certificate, key = self.folder / "server.crt", self.folder / "server.key"
        self.run("kube-apiserver", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
                 f"--secure-port={self.port}", f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
                 f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}",
                 f"--token-auth-file={self.folder}/tokens", "--authorization-mode=RBAC",
                 "--service-account-issuer=berth-tests", f"--service-account-key-file={certificate}",
                 f"--service-account-signing-key-file={key}", "--service-cluster-ip-range=192.0.2.0/24",
                 "--endpoint-reconciler-type=none",
                 # Each needs a controller or a kubelet that is not here.
                 "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
                 *self.api_flags)
        eventually(self.is_ready, "the API server", 180)

    def is_ready(self):
        for name, process in self.processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text()[-3000:]
        try:
            return all(self.request("GET", path)[0] == 200 for path in ("/readyz", "/api/v1/namespaces/default"))
        except OSError:
            return False

    def run(self, name, *flags):
        self.processes[name] = spawn([PREFIX / "bin" / name, *flags], self.folder / f"{name}.log")

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def close(self):
        for name in reversed(list(self.processes)):
            self.kill(name)
        self.temporary.cleanup()

    def kubectl(self, *arguments, stdin=None):
        done = subprocess.run([PREFIX / "bin" / "kubectl", f"--kubeconfig={self.admin}",
                               f"--cache-dir={self.folder}/kubectl", *arguments],
                              input=stdin, text=True, capture_output=True, env=ENVIRONMENT, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def create(self, *objects):
        self.kubectl("create", "--validate=false", "-f", "-",
                     stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def connect(self):
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls, timeout=120)

    def send(self, connection, method, path, body=None):
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection.request(method, path, body and json.dumps(body),
                           {"Authorization": f"Bearer {self.token}", "Content-Type": content_type})
        return connection.getresponse()

    def request(self, method, path, body=None):
        connection = self.connect()
        try:
            answer = self.send(connection, method, path, body)
            return answer.status, answer.read()
        finally:
            connection.close()

    def call(self, method, path, body=None):
        code, text = self.request(method, path, body)
        assert code < 300, text
        return json.loads(text)
