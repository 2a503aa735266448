"""kube-scheduler's extender protocol, against a server on loopback."""

import base64
import json
import os
import socket
import ssl
import subprocess
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import NOW, ProgramTest, as_list, configuration, node, pod

HANG_UP = object()


class Handler(BaseHTTPRequestHandler):
    """Answers with the server's function for the verb: a JSON value, raw bytes, an HTTP status, or HANG_UP."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, request))
        answer = self.server.verbs[self.path.removeprefix("/api/")](request)
        if answer is HANG_UP:
            self.close_connection = True
            return
        body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(answer if isinstance(answer, int) else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):

    def handle_error(self, *_):
        """A client that has timed out has hung up."""


def only_n2(_request):
    return {"NodeNames": ["n2"], "FailedNodes": {"n1": "no licence"}}


@unittest.skipIf(os.environ.get("BERTH_WITH_HTTP") == "0", "built without libcurl")
class Extenders(ProgramTest):

    def setUp(self):
        super().setUp()
        # Left to itself, berth prefers n1.
        self.apply(node("n1", "8"), node("n2", "4"))
        self.finished = threading.Event()
        self.addCleanup(self.finished.set)

    def serve(self, tls=None, **verbs):
        server = Server(("127.0.0.1", 0), Handler)
        server.verbs, server.requests = verbs, []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01, ), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.requests = server.requests
        return {
            "urlPrefix": f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/api/", "nodeCacheCapable":
            True, "weight": 1, **{f"{verb}Verb": verb
                                  for verb in verbs}
        }

    def hang(self, _request):
        self.finished.wait()

    def config(self, entry, **fields):
        return ["--config", self.write("config.json", configuration(extenders=[{**entry, **fields}]))]

    def explain(self, entry, **fields):
        return self.json("explain", "-f", "-", *self.config(entry, **fields), stdin=as_list([pod("web")]))[0]

    def test_filter_by_name(self):
        entry = self.serve(filter=only_n2)
        self.assertEqual(self.explain(entry)["nodes"][0]["reasons"], ["no licence"])
        self.schedule(pod("web"), flags=self.config(entry))
        self.assertEqual(self.placements(), {"web": "n2"})
        path, request = self.requests[-1]
        self.assertEqual((path, request["NodeNames"], request["Nodes"]), ("/api/filter", ["n1", "n2"], None))
        self.assertEqual(request["Pod"]["metadata"]["uid"], self.json("get", "pod", "web")["metadata"]["uid"])

    def test_filter_by_whole_nodes_in_any_case(self):
        entry = self.serve(
            filter=lambda request:
            {"nodes": {"items": [n for n in request["Nodes"]["items"] if n["status"]["capacity"]["cpu"] == "4"]}})
        self.assertEqual(self.explain(entry, nodeCacheCapable=False)["node"], "n2")

    def test_prioritize(self):
        entry = self.serve(prioritize=lambda _: [{"Host": "n1", "Score": 0}, {"host": "n2", "score": 10}])
        self.assertEqual(self.explain(entry)["node"], "n2")

    def test_a_failing_filter_fails_the_attempt_unless_ignorable(self):
        for cause, answer in [("HTTP status 500", lambda _: 500),
                              ("out of cheese", lambda _: {"Error": "out of cheese"}),
                              ("not a JSON object", lambda _: b"<html>"), ("n9", lambda _: {"NodeNames": ["n9"]}),
                              ("timed out", self.hang)]:
            with self.subTest(cause):
                entry = self.serve(filter=answer)
                if answer == self.hang:
                    entry["httpTimeout"] = "100ms"
                failed = self.explain(entry)
                self.assertIsNone(failed["node"])
                self.assertIn(cause, failed["message"])
                self.assertEqual(self.explain(entry, ignorable=True)["node"], "n1")

    def test_managed_resources_keep_other_pods_away(self):
        entry = self.serve(filter=only_n2)
        self.assertEqual(self.explain(entry, managedResources=[{"name": "example.com/licence"}])["node"], "n1")
        self.assertEqual(self.requests, [])

    def test_preempt(self):

        def spare_n1(request):
            if request["NodeNameToVictims"]:
                pods = [{"UID": p["metadata"]["uid"]} for p in request["NodeNameToVictims"]["n2"]["Pods"]]
            else:
                pods = request["NodeNameToMetaVictims"]["n2"]["Pods"]
            return {"NodeNameToMetaVictims": {"n2": {"Pods": pods}}}

        self.apply(pod("lowest", "8", nodeName="n1", priority=-2), pod("low", "4", nodeName="n2", priority=-1))
        for by_name in (True, False):
            self.assertEqual(
                self.explain(self.serve(preempt=spare_n1), nodeCacheCapable=by_name)["preemption"],
                {"node": "n2", "victims": ["default/low"]})

    def test_bind(self):
        output = self.schedule(pod("web"),
                               flags=[*self.config(self.serve(bind=lambda _: {"Error": ""})), "--no-confirm"])
        self.assertRegex(output, "default/web +n1 +bound")
        self.assertEqual(self.placements(), {"web": "n1"})
        uid = self.json("get", "pod", "web")["metadata"]["uid"]
        self.assertEqual(self.requests,
                         [("/api/bind", {"PodName": "web", "PodNamespace": "default", "PodUID": uid, "Node": "n1"})])

    def state_after_bind(self, entry, **fields):
        self.berth("delete", "pod", "web", "--ignore-not-found")
        self.schedule(pod("web"), flags=[*self.config(entry, **fields), "--no-confirm", *NOW])
        return self.rows("get", "pods", *NOW)[0][1], [effect.get("sent") for effect in self.json("effects")]

    def test_a_bind_that_certainly_failed_is_refused(self):
        for answer in ({"Error": "no room"}, 403):
            self.assertEqual(self.state_after_bind(self.serve(bind=lambda _, answer=answer: answer)), ("backoff", []))
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            entry = {"urlPrefix": f"http://127.0.0.1:{deaf.getsockname()[1]}", "bindVerb": "bind"}
            self.assertEqual(self.state_after_bind(entry), ("backoff", []))

    def test_a_bind_with_an_unknown_result_keeps_its_hold(self):
        self.assertEqual(self.state_after_bind(self.serve(bind=self.hang), httpTimeout="1s"), ("assumed", [True]))
        for answer in (504, b""):
            self.assertEqual(self.state_after_bind(self.serve(bind=lambda _, answer=answer: answer)),
                             ("assumed", [True]))

    def test_a_bind_is_sent_once_when_a_kept_connection_dies(self):
        answers = iter([HANG_UP, {"Error": "already assigned"}])
        entry = self.serve(filter=only_n2, bind=lambda _: next(answers))
        self.assertEqual(self.state_after_bind(entry), ("assumed", [True]))
        self.berth("schedule", "--no-confirm")
        self.assertEqual([path for path, _ in self.requests], ["/api/filter", "/api/bind"])
        self.assertEqual([effect.get("sent") for effect in self.json("effects")], [True])

    def test_a_filter_is_asked_again_when_a_kept_connection_dies(self):
        answers = iter([only_n2(None), HANG_UP, only_n2(None)])
        self.schedule(pod("a"), pod("b"), flags=self.config(self.serve(filter=lambda _: next(answers))))
        self.assertEqual(self.placements(), {"a": "n2", "b": "n2"})

    def test_a_refusal_after_a_crash_frees_no_room(self):
        asked = threading.Event()

        def bind(request):
            if asked.is_set():
                return {"Error": "already assigned"}
            asked.set()
            return self.hang(request)

        self.apply(pod("web"))
        process = self.start("schedule", *self.config(self.serve(bind=bind), httpTimeout="60s"))
        self.assertTrue(asked.wait(60))
        process.kill()
        process.wait()
        self.berth("schedule", "--no-confirm")
        self.assertEqual([(effect["node"], effect.get("sent")) for effect in self.json("effects")], [("n1", True)])

    def test_tls(self):
        subprocess.run([
            "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout",
            "key.pem", "-out", "cert.pem", "-subj", "/CN=extender.test", "-addext", "subjectAltName=DNS:extender.test"
        ], cwd=self.scratch, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.scratch / "cert.pem", self.scratch / "key.pem")
        context.load_verify_locations(self.scratch / "cert.pem")
        context.verify_mode = ssl.CERT_REQUIRED
        entry = self.serve(context, filter=only_n2)
        cert, key = (base64.b64encode((self.scratch / name).read_bytes()).decode() for name in ("cert.pem", "key.pem"))
        client, name = {"certFile": "cert.pem", "keyFile": "key.pem"}, {"serverName": "extender.test"}
        for tls, chosen in [({**client, **name, "caFile": "cert.pem"}, "n2"),
                            ({"certData": cert, "keyData": key, "caData": cert, **name}, "n2"),
                            ({**client, "insecure": True}, "n2"), ({**client, **name}, None),
                            ({**client, "caFile": "cert.pem"}, None), ({**name, "caFile": "cert.pem"}, None)]:
            with self.subTest(sorted(tls)):
                self.assertEqual(self.explain(entry, enableHTTPS=True, tlsConfig=tls)["node"], chosen)

    def test_a_bad_entry_is_refused(self):
        entry = self.serve(filter=only_n2)
        self.assertIn("urlPrefix", self.error("schedule", *self.config(entry, urlPrefix="extender/api")))
        self.assertIn("httpTimeout", self.error("schedule", *self.config(entry, httpTimeout="soon")))
        self.assertIn("caData", self.error("schedule", *self.config(entry, tlsConfig={"caData": "?"})))
