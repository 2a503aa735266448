"""Credentials, TLS, and what `berth kube` refuses to start with."""
import base64
import subprocess

import harness
from fake_api import FakeApi, is_binding, status
from harness import NO_ELECTION, node, pod
from tools.control_plane.files import certify, write_kubeconfig
from tools.control_plane.processes import eventually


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
- {{name: sso, user: {{exec: {{command: sign-in}}}}}}
- {{name: robot, user: {{token: robots}}}}
""".replace("\n", "\r\n"), encoding="utf-8")
        self.assert_fails(self.run_berth(path), '"exec" is not supported')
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
