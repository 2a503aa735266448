"""A real etcd and kube-apiserver on loopback. There is no kubelet."""
from __future__ import annotations

import http.client
import json
import os
import secrets
import ssl
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from tools.control_plane.files import Json, certify, write_kubeconfig
from tools.control_plane.processes import ENVIRONMENT, eventually, free_ports, spawn

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PREFIX = Path(os.environ.get("BERTH_CONTROL_PLANE") or CACHE / "berth" / "control-plane")
SKIPPED = 77
CONNECTIONS = 8


class ControlPlaneError(Exception):
    """A server has ended, or has refused a request."""


def is_installed() -> bool:
    return any(PREFIX.glob("installed-*"))


def require() -> None:
    """Ends a test program as skipped if there is no control plane."""
    if not is_installed():
        print("These need a Kubernetes control plane, which tools/control_plane/install installs.")
        sys.exit(1 if os.environ.get("CI") == "true" else SKIPPED)


def accepted(method: str, path: str, code: int, text: bytes) -> bytes:
    if code >= 300:
        raise ControlPlaneError(f"{method} {path}: {code} {text.decode()}")
    return text


class ControlPlane:
    def __init__(self) -> None:
        self.temporary = tempfile.TemporaryDirectory(prefix="berth-cluster-")
        self.folder = Path(self.temporary.name)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.token = secrets.token_hex(16)
        self.port, self.etcd_port, self.peer_port = free_ports(3)

    def start(self, *api_flags: str) -> None:
        self.api_flags = api_flags
        certify(self.folder, "authority")
        certify(self.folder, "server", "authority", "IP:127.0.0.1")
        self.tls = ssl.create_default_context(cafile=self.folder / "authority.crt")
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        (self.folder / "tokens").write_text(f"{self.token},admin,admin,system:masters\n")
        self.admin = self.kubeconfig_for("admin", self.token)

        client, peer = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{self.peer_port}"
        self.run("etcd", f"--data-dir={self.folder}/etcd", f"--listen-client-urls={client}",
                 f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}",
                 f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}")
        self.start_api_server()

    def kubeconfig_for(self, user: str, token: str) -> Path:
        cluster = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": "authority.crt"}
        return write_kubeconfig(self.folder / user, cluster, {"token": token})

    def start_api_server(self) -> None:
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

    def log_of(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def check_running(self) -> None:
        for name, process in self.processes.items():
            if process.poll() is not None:
                raise ControlPlaneError(f"{name} has ended:\n{self.log_of(name).read_text()[-3000:]}")

    def is_ready(self) -> bool:
        self.check_running()
        try:
            return all(self.request("GET", path)[0] == 200 for path in ("/readyz", "/api/v1/namespaces/default"))
        except OSError:
            return False

    def run(self, name: str, *flags: str) -> None:
        self.processes[name] = spawn([PREFIX / "bin" / name, *flags], self.log_of(name))

    def kill(self, name: str) -> None:
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def close(self) -> None:
        for name in reversed(list(self.processes)):
            self.kill(name)
        self.temporary.cleanup()

    def kubectl(self, *arguments: str | Path, stdin: str | None = None) -> str:
        done = subprocess.run([PREFIX / "bin" / "kubectl", f"--kubeconfig={self.admin}",
                               f"--cache-dir={self.folder}/kubectl", *arguments],
                              input=stdin, text=True, capture_output=True, env=ENVIRONMENT, check=False)
        if done.returncode != 0:
            raise ControlPlaneError(f"kubectl: {done.stderr}")
        return done.stdout

    def create(self, *objects: Json) -> None:
        self.kubectl("create", "--validate=false", "-f", "-",
                     stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls, timeout=120)

    def send(self, connection: http.client.HTTPSConnection, method: str, path: str,
             body: Json | None = None) -> http.client.HTTPResponse:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection.request(method, path, json.dumps(body) if body else None,
                           {"Authorization": f"Bearer {self.token}", "Content-Type": content_type})
        return connection.getresponse()

    def request(self, method: str, path: str, body: Json | None = None) -> tuple[int, bytes]:
        connection = self.connect()
        try:
            answer = self.send(connection, method, path, body)
            return answer.status, answer.read()
        finally:
            connection.close()

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        answer: Json = json.loads(accepted(method, path, *self.request(method, path, body)))
        return answer

    def call_for_each(self, method: str, calls: Sequence[tuple[str, Json | None]]) -> None:
        """Sends each body to its path, several at a time and so in no certain order."""
        def work(share: Sequence[tuple[str, Json | None]]) -> None:
            with closing(self.connect()) as connection:
                for path, body in share:
                    answer = self.send(connection, method, path, body)
                    accepted(method, path, answer.status, answer.read())

        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(work, [calls[i::CONNECTIONS] for i in range(CONNECTIONS)]))
