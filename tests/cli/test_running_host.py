"""Commands on a store whose host is running, and serves operators."""

import contextlib
import json
import os
import shutil
import socket
import stat
import subprocess
import unittest

from harness import ENVIRONMENT, ProgramTest, as_list, configuration, deployment, node, pod

HELLO = b'{"protocol": 1, "call": "hello"}\n'


class RunningHostTest(ProgramTest):
    def run_host(self, manner="settle", store=None):
        environment = {**ENVIRONMENT, "ASAN_OPTIONS": "detect_leaks=0"} if manner == "exit" else ENVIRONMENT
        self.host = subprocess.Popen([os.environ["BERTH_SERVING_HOST"], store or self.store, manner], env=environment,
                                     stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.addCleanup(self.stop_host, self.host)
        self.assertEqual(self.host.stdout.readline(), "{}\n")

    def stop_host(self, host):
        if not host.stdin.closed:
            host.communicate(timeout=60)
        return host.returncode

    def effects(self, count):
        """The next that the host is offered."""
        effects = [json.loads(self.host.stdout.readline()) for _ in range(count)]
        return sorted((effect["type"], effect["node"]) for effect in effects)

    def connect(self):
        client = socket.socket(socket.AF_UNIX)
        self.addCleanup(client.close)
        client.settimeout(60)
        client.connect(str(self.store / "berth.sock"))
        return client

    def ask(self, client, request):
        client.sendall(request)
        with client.makefile("rb") as replies:
            return json.loads(replies.readline())

    def test_the_host_is_offered_what_follows_from_a_command(self):
        self.run_host()
        self.apply(node("n1"), deployment("web", 1))
        self.assertEqual(self.effects(1), [("bind", "n1")])
        self.apply(node("n2"))
        self.assertIn("evicting 1 pod", self.berth("drain", "n1"))
        self.assertEqual(self.effects(2), [("bind", "n2"), ("evict", "n1")])

        # An operator cannot know that a pod has stopped, so the host is asked to stop it.
        self.assertIn("would go to n2", self.berth("explain", "-f", "-", stdin=as_list([pod("lone")])))
        result = json.loads(self.schedule(pod("lone"), pod("huge", "99"), flags=["-o", "json"]))
        self.assertEqual((result["effects"], [each["pod"] for each in result["pending"]]), ([], ["default/huge"]))
        self.assertEqual(self.effects(1), [("bind", "n2")])
        self.assertIn("Evicting Pod default/lone", self.berth("delete", "pod", "lone"))
        self.assertEqual(self.effects(1), [("evict", "n2")])

        self.assertIn("is running", self.error("schedule", "--force"))
        self.assertIn("keeps its configuration", self.error("schedule", "--config", self.write("c", configuration())))
        self.assertEqual(self.stop_host(self.host), 0)
        self.assertFalse((self.store / "berth.sock").exists())

    def test_a_command_prints_the_same_as_with_the_host_stopped(self):
        self.run_host()
        self.apply(node("n1"), deployment("web", 1), pod("a"), pod("b", labels={"x": "y"}), pod("c"))
        self.effects(4)
        self.stop_host(self.host)
        shutil.copytree(self.store, self.scratch / "stopped")
        self.run_host("hold")
        odd = {**node("n1"), "metadata": {"name": "n1", "annotations": {"note": "\u00e9\n\"\U0001f600"}}}
        self.write("set.json", as_list([odd, odd, {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}}]))
        for line, code in [("apply -f set.json --applyset all --prune -o json", 0), ("cordon n1", 0), ("cordon n9", 1),
                           ("delete pods -l x=y", 0), ("delete pod c --force -o json", 0), ("rebalance -o json", 0),
                           ("label node n1 a=b", 0), ("taint node n1 k=v:NoSchedule", 0), ("drain n1", 1),
                           ("evict a", 0), ("scale deployment/web --replicas 0", 0), ("rollout undo deploy/web", 1),
                           ("fence n1", 0), ("uncordon n1", 0), ("resume", 0), ("upgrade -o json", 0)]:
            with self.subTest(line):
                said = [self.run_berth(*line.split(), "--db", db, code=code) for db in ("berth-state", "stopped")]
                self.assertEqual(said[0].stdout.replace("berth-state", "stopped"), said[1].stdout)
                self.assertEqual(*([text for text in each.stderr.splitlines() if text.startswith(("warning", "error"))]
                                   for each in said))
        metadata = [self.json("get", "node", "n1", "--db", db)["metadata"] for db in ("berth-state", "stopped")]
        self.assertEqual(*metadata)

    def test_a_dry_run_has_the_hosts_plugins(self):
        self.run_host("plugin")
        self.apply(node("flat", "64"), node("n1"))
        before = self.json("changes")["commit"]
        result = json.loads(self.schedule(pod("web"), pod("big", "8"), flags=["--dry-run", "--force", "-o", "json"]))
        self.assertEqual([(each["pod"], each["node"]) for each in result["effects"]], [("default/web", "n1")])
        self.assertIn("its battery is flat", result["pending"][0]["message"])
        self.assertIn("its battery is flat", self.berth("explain", "-f", "-", stdin=as_list([pod("web")])))
        self.assertEqual(self.json("changes")["commit"], before)

    def test_no_client_holds_up_another(self):
        self.run_host()
        for _ in range(20):
            self.connect().sendall(b'{"protocol": 1, "call": "fence", "argu')
        deaf = self.connect()
        deaf.sendall(HELLO)
        gone = self.connect()
        gone.sendall(HELLO)
        gone.close()

        rude = self.connect()
        commit = '{"protocol": 1, "call": "commit", "arguments": [{"changes": [%s]}]}'
        for request, cause in [("{[", "input"), ("[]", "another release"), (commit % "7", "malformed"),
                               ('{"protocol": 1, "call": "drain", "arguments": []}', "malformed"),
                               ('{"protocol": 1, "call": "step"}', "only the host"),
                               ('{"protocol": 1, "call": "resolve"}', "no call"),
                               (commit % '{"alternative": 0}', "malformed"),
                               (commit % '{"alternative": 0, "manifest": {"json": "kind: Pod"}}', "the request")]:
            with self.subTest(request):
                self.assertIn(cause, self.ask(rude, request.encode() + b"\n")["message"])
        self.assertIn("at most 16 MiB", self.ask(rude, b" " * (16 * 2**20 + 1))["message"])

        self.apply(node("n1"), pod("web"))
        self.assertEqual(self.effects(1), [("bind", "n1")])

    def test_the_socket_is_private(self):
        self.run_host()
        self.assertEqual(stat.S_IMODE((self.store / "berth.sock").stat().st_mode), 0o600)
        if os.geteuid() != 0:
            self.skipTest("only root can become another user")
        # Even where someone has opened the files to all.
        for path in (self.scratch, self.store, self.store / "berth.sock"):
            path.chmod(0o777)
        os.seteuid(65534)
        try:
            stranger = self.connect()
        finally:
            os.seteuid(0)
        with contextlib.suppress(ConnectionError):
            stranger.sendall(HELLO)
            self.assertEqual(stranger.recv(1), b"")
        self.assertEqual(self.ask(self.connect(), HELLO)["code"], 0)

    def test_a_host_may_be_killed_exit_or_have_a_long_path(self):
        self.store = self.scratch / ("long" * 40)
        self.run_host()
        self.host.kill()
        self.stop_host(self.host)
        self.apply(node("n1"), flags=["--db", self.store])
        self.run_host("exit")
        self.apply(pod("web"), flags=["--db", self.store])
        self.assertEqual(self.effects(1), [("bind", "n1")])
        self.assertEqual(self.stop_host(self.host), 0)


if __name__ == "__main__":
    unittest.main()
