"""Credentials, TLS, and what `berth kube` refuses to start with."""
import base64
import json
import socket
import subprocess

import harness
from fake_api import FakeApi, is_binding, status
from harness import NO_ELECTION, node, pod
from tools.control_plane.files import certify, write_kubeconfig
from tools.control_plane.processes import eventually

EXEC_VERSION = "client.authentication.k8s.io/v1"
PLUGIN = """#!/bin/sh
echo "$1 $GIVEN $KUBERNETES_EXEC_INFO" >>"$0.runs"
cat "$0.answer"
"""


class Kubeconfig(harness.Case):
    def serve(self, **options):
        self.api = FakeApi(self.folder, **options)
        self.addCleanup(self.api.close)

    def start(self, cluster, user, **options):
        return self.run_berth(write_kubeconfig(self.folder / "given", cluster, user), NO_ELECTION, **options)

    def encoded(self, name):
        return base64.b64encode((self.folder / name).read_bytes()).decode()

    def assert_fails(self, berth, words):
        self.assertEqual(berth.process.wait(60), 1)
        self.assertIn(words, berth.log())

    def plugin(self, **fields):
        (self.folder / "plugin").write_text(PLUGIN)
        (self.folder / "plugin").chmod(0o700)
        return {"exec": {"apiVersion": EXEC_VERSION, "command": "./plugin", "interactiveMode": "Never", **fields}}

    def plugin_gives(self, **answer):
        (self.folder / "next").write_text(json.dumps({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": answer}))
        (self.folder / "next").replace(self.folder / "plugin.answer")

    def plugin_runs(self):
        return (self.folder / "plugin.runs").read_text().splitlines()

    def token_of_binding(self, name):
        self.api.put(pod(name))
        eventually(lambda: self.api.node_of(name), "a Binding")
        return self.api.seen(is_binding)[-1].authorization

    def test_a_plugins_token_lasts_until_it_is_refused_or_expires(self):
        self.serve()
        self.api.put(node("n1"))
        self.plugin_gives(token="first")
        user = self.plugin(args=["one"], env=[{"name": "GIVEN", "value": "two"}], provideClusterInfo=True)
        self.start(self.api.cluster, user, environment={"GIVEN": "inherited"})
        self.assertEqual(self.token_of_binding("a"), "Bearer first")
        [(argument, variable, info)] = [run.split(" ", 2) for run in self.plugin_runs()]
        self.assertEqual((argument, variable), ("one", "two"))
        self.assertEqual(json.loads(info), {"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "spec": {
            "interactive": False,
            "cluster": {"server": self.api.url, "certificate-authority-data": self.encoded("authority.crt")}}})

        self.plugin_gives(token="second", expirationTimestamp="2001-01-01T00:00:00Z")
        self.api.trick(is_binding, status(401))
        self.assertEqual(self.token_of_binding("b"), "Bearer second")
        self.plugin_gives(token="third", expirationTimestamp="2201-01-01T00:00:00Z")
        self.assertEqual(self.token_of_binding("c"), "Bearer third")
        runs = len(self.plugin_runs())
        self.assertEqual((self.token_of_binding("d"), len(self.plugin_runs())), ("Bearer third", runs))

    def test_a_plugin_may_give_a_certificate(self):
        self.serve(client_certificates=True)
        certify(self.folder, "client", "authority")
        self.plugin_gives(clientCertificateData=(self.folder / "client.crt").read_text(),
                          clientKeyData=(self.folder / "client.key").read_text())
        self.start(self.api.cluster, self.plugin()).becomes("leading")

    def test_a_plugin_that_fails_is_named(self):
        self.serve()
        self.plugin_gives(clientKeyData="hush")
        for fields, words in [
            ({}, "plugin: it must give a token, or both"),
            ({"apiVersion": EXEC_VERSION + "beta1"}, "did not print an ExecCredential of"),
            ({"command": "false"}, "no credential from false: it exited with 1"),
            ({"command": "./lost", "installHint": "Ask for it."}, "No such file or directory. Ask for it."),
            ({"interactiveMode": None}, "exec.interactiveMode must be"),
        ]:
            with self.subTest(words):
                berth = self.start(self.api.cluster, self.plugin(**fields))
                self.assert_fails(berth, words)
                self.assertNotIn("hush", berth.log())
        self.assertEqual(self.api.requests, [])

    def test_only_the_modes_that_read_find_kubectls_files(self):
        self.serve()
        (self.folder / ".kube").mkdir()
        cluster = {**self.api.cluster, "certificate-authority": "../authority.crt"}
        home = write_kubeconfig(self.folder / ".kube" / "config", cluster, {"token": "home"})
        first = self.folder / "first"
        first.write_text("users: [{name: test, user: {token: first}}]")
        listed = {"KUBECONFIG": f"{self.folder}/missing:{first}:{home}"}
        self.assert_fails(self.run_berth(None, environment=listed), "give --kubeconfig")
        self.assertEqual(self.api.requests, [])
        self.assertEqual(self.run_berth(None, flags=["snapshot"], store="copy").process.wait(60), 0)
        self.assertEqual(self.api.requests[-1].authorization, "Bearer home")
        self.run_berth(None, flags=["--shadow"], environment=listed).becomes("shadowing")
        self.assertEqual(self.api.requests[-1].authorization, "Bearer first")

    def test_proxies(self):
        self.serve()
        proxy = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(proxy.close)
        proxy.settimeout(60)
        url = f"socks5://127.0.0.1:{proxy.getsockname()[1]}"
        self.start(self.api.cluster, {}, environment={"HTTPS_PROXY": url}, store="direct").becomes("leading")
        self.start({**self.api.cluster, "server": f"https://localhost:{self.api.server_port}", "proxy-url": url}, {},
                   environment={"no_proxy": "*"})
        with proxy.accept()[0] as connection:
            connection.recv(100)
            connection.sendall(b"\5\0")
            self.assertIn(b"\3\11localhost", connection.recv(100))

    def test_any_address_means_both_families(self):
        self.serve()
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            self.skipTest("this machine has no IPv6")
        for store, address in enumerate([":0", "0.0.0.0:0"]):
            berth = self.start(self.api.cluster, {}, store=str(store), flags=["--listen", address])
            self.assertEqual([berth.get("/healthz", host)[0] for host in ("127.0.0.1", "::1")], [200, 200])

    def test_a_context_from_yaml_saved_on_windows(self):
        self.serve()
        path = self.folder / "given"
        path.write_text(f"""\ufeffcurrent-context: cloud
contexts:
- {{name: cloud, context: {{cluster: site, user: sso}}}}
- {{name: edge, context: {{cluster: site, user: robot}}}}
clusters:
- name: site
  cluster:
    server: {self.api.url}/
    certificate-authority-data: {self.encoded("authority.crt")}
users:
- {{name: sso, user: {{auth-provider: {{name: oidc}}}}}}
- {{name: robot, user: {{token: robots}}}}
""".replace("\n", "\r\n"), encoding="utf-8")
        self.assert_fails(self.run_berth(path), '"auth-provider" is not supported')
        self.assert_fails(self.run_berth(path, flags=["--context", "egde"]), "the file has cloud, edge")
        self.assertFalse((self.folder / "store").exists())
        self.run_berth(path, flags=["--context", "edge"]).becomes("leading")
        self.assertEqual({request.authorization for request in self.api.requests}, {"Bearer robots"})

    def test_a_token_file_is_read_again(self):
        self.serve()
        (self.folder / "token").write_text("first\n")
        self.start(self.api.cluster, {"tokenFile": "token"}).becomes("leading")
        self.assertEqual(self.api.requests[0].authorization, "Bearer first")
        (self.folder / "token").write_text("second\n")
        self.api.put(node("n1"))
        self.api.put(pod("web"))
        self.assertEqual(eventually(lambda: self.api.seen(is_binding), "a Binding")[0].authorization, "Bearer second")

    def test_client_certificates(self):
        self.serve(client_certificates=True)
        certify(self.folder, "client", "authority")
        self.start(self.api.cluster, {}).says("waiting for")
        self.assertEqual(self.api.requests, [])
        self.start(self.api.cluster, {"client-certificate": "client.crt", "client-key": "client.key"},
                   store="files").becomes("leading")
        self.start(self.api.cluster, {"client-certificate-data": self.encoded("client.crt"),
                                      "client-key-data": self.encoded("client.key")}, store="data").becomes("leading")

    def test_an_untrusted_server_is_told_nothing(self):
        self.serve()
        certify(self.folder, "stranger")
        for authority in {"certificate-authority": "stranger.crt"}, {}:
            self.assert_fails(self.start({"server": self.api.url, **authority}, {"token": "secret"}), "certificate")
        self.assertEqual(self.api.requests, [])

    def test_the_servers_name_is_verified(self):
        self.serve(names="DNS:api.invalid")
        for name in {}, {"tls-server-name": "other.invalid"}:
            self.assert_fails(self.start({**self.api.cluster, **name}, {"token": "secret"}), "subject name")
        self.assertEqual(self.api.requests, [])
        self.start({**self.api.cluster, "tls-server-name": "api.invalid"}, {"token": "secret"}).becomes("leading")

    def test_a_wrong_token(self):
        self.serve()
        self.api.trick(lambda _: True, status(401, "Unauthorized"))
        self.assert_fails(self.start(self.api.cluster, {"token": "wrong"}), "Unauthorized (HTTP 401)")

    def test_faults_in_the_file_are_named(self):
        self.serve()
        for cluster, user, words in [
            ({"insecure-skip-tls-verify": True}, {}, "insecure-skip-tls-verify is not supported"),
            ({"certificate-authority": "lost.crt"}, {}, "lost.crt: No such file"),
            ({"certificate-authority-data": "***"}, {}, "not base64"),
            ({"server": self.api.url.replace("https", "http")}, {"token": "secret"}, "unencrypted"),
            ({"server": ""}, {}, "no server"),
            ({}, {"client-certificate": "server.crt"}, "needs both"),
            ({}, {"token": "two\nlines"}, "line break"),
            ({}, {"auth-provider": {"name": "oidc"}}, '"auth-provider" is not supported'),
            ({}, {"token": "secret", "as": "someone"}, '"as" is not supported'),
        ]:
            with self.subTest(words):
                self.assert_fails(self.start({**self.api.cluster, **cluster}, user), words)
        self.assert_fails(self.run_berth(self.folder / "missing"), "missing: No such file")
        self.assert_fails(self.run_berth(self.folder), "Is a directory")
        self.assertEqual(self.api.requests, [])

    def test_another_hosts_store_is_left_alone(self):
        self.serve()
        subprocess.run([harness.BERTH, "apply", "--db", self.folder / "store", "-f", "-"], check=True,
                       input=b"{apiVersion: v1, kind: Node, metadata: {name: mine}}", capture_output=True)
        berth = self.run_berth(self.api.kubeconfig)
        self.assert_fails(berth, 'belongs to "berth"')
        self.assertEqual(berth.read("get", "node", "mine")["metadata"]["name"], "mine")

    def test_a_repaired_store_without_a_host_is_taken_over_only_when_asked(self):
        self.serve()
        damaged, store = self.folder / "damaged", self.folder / "store"
        subprocess.run([harness.BERTH, "apply", "--db", damaged, "-f", "-"], check=True, capture_output=True,
                       input=b"{apiVersion: v1, kind: Node, metadata: {name: mine}}")
        # The log's first record holds the settings.
        log = max(damaged.glob("*.log"), key=lambda path: path.stat().st_size)
        log.write_bytes(log.read_bytes()[:40] + b"junk" + log.read_bytes()[44:])
        subprocess.run([harness.BERTH, "repair", store, "--db", damaged], check=True, capture_output=True)
        self.assert_fails(self.run_berth(self.api.kubeconfig), "--take-over")
        self.run_berth(self.api.kubeconfig, flags=["--take-over"]).becomes("leading")

    def test_a_port_in_use(self):
        self.serve()
        address = self.run_berth(self.api.kubeconfig).says(r"/metrics on (\S+)\n")[1]
        self.assert_fails(self.run_berth(self.api.kubeconfig, store="second", flags=["--listen", address]),
                          f"cannot listen on {address}")


if __name__ == "__main__":
    harness.main()
