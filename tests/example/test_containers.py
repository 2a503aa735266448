"""What the example does with a pod's containers: as plain processes, and under runc where that can run."""

import fcntl
import http.server
import json
import threading

from harness import HostTest


class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Probe"]))
        self.send_response(200 if self.server.healthy else 503)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class PlainTest(HostTest):
    # Where a container finds the volume of that name.
    mounted = "{}"

    def setUp(self):
        super().setUp()
        self.start_host()
        self.wait_until(lambda: self.said("running containers"))

    def test_a_pod_gets_its_variables_and_volumes_once_they_are_there(self):
        shared, settings = self.mounted.format("shared"), self.mounted.format("settings")
        spec = self.spec("web", prelude=f'echo "$KEY" | cat - {shared}/made {settings}/mode >"$ROOT/seen"; ')
        spec["volumes"] += [{"name": "shared", "emptyDir": {}}, {"name": "settings", "configMap": {"name": "settings"}}]
        mounts = [{"name": name, "mountPath": f"/{name}"} for name in ("shared", "settings")]
        spec["containers"][0]["volumeMounts"] += mounts
        spec["containers"][0]["envFrom"] = [{"secretRef": {"name": "keys"}}]
        spec["initContainers"] = [{"name": "prepare", "image": "sh", "args": ["-c", f"echo first >{shared}/made"],
                                   "volumeMounts": mounts[:1]}]
        self.write("web", spec)
        self.wait_until(lambda: self.said("web cannot start"))
        (self.root / "manifests/rest.json").write_text("".join(map(json.dumps, [
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"KEY": 'a "key"'}},
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"mode": "quiet"}}])))
        self.running("web")
        self.assertEqual((self.root / "seen").read_text(), 'a "key"\nfirst\nquiet')

    def test_containers_restart_by_their_policy_and_sidecars_end_last(self):
        sidecar = self.spec("sidecar", prelude="trap exit TERM; ", main={"name": "sidecar", "restartPolicy": "Always"})
        once = '[ -e "$ROOT/failed" ] || { : >"$ROOT/failed"; exit 3; }; '
        self.add_pod("job", prelude=once, restartPolicy="OnFailure", initContainers=sidecar["containers"])
        self.wait_until(lambda: self.pids("job") and self.pids("sidecar") and self.phases() == {"job": "Running"})
        [main] = self.status("job")["containerStatuses"]
        self.assertEqual((main["restartCount"], main["lastState"]["terminated"]["exitCode"]), (1, 3))
        self.kill_host()
        self.start_host()
        self.let_exit("job")
        self.wait_until(lambda: self.phases() == {"job": "Succeeded"})
        self.assertEqual((len(self.pids("job")), len(self.pids("sidecar"))), (1, 1))

    def test_an_init_container_that_keeps_failing_is_reported(self):
        self.add_pod("web", restartPolicy="Always", initContainers=[{"name": "prepare", "image": "false"}])
        self.wait_until(lambda: "web" in self.pods() and any(
            container["restartCount"] > 0 for container in self.status("web").get("initContainerStatuses", [])))
        self.assertEqual((self.ready("web"), self.pids("web")), (False, []))

    def test_probes_say_when_a_pod_is_ready(self):
        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Health))
        server.healthy, server.asked = True, []
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        self.addCleanup(server.shutdown)
        probes = {"exec": {"exec": {"command": ["sh", "-c", '[ ! -e "$ROOT/sick" -a "$NAME" = exec ]']}},
                  "http": {"httpGet": {"path": "/health", "port": "web", "httpHeaders": [{"name": "Probe", "value": "1"}]}},
                  "tcp": {"tcpSocket": {"port": server.server_port}}}
        for name, probe in probes.items():
            self.add_pod(name, main={"ports": [{"name": "web", "containerPort": server.server_port}],
                                     "readinessProbe": {**probe, "periodSeconds": 1, "failureThreshold": 1}})
        self.wait_until(lambda: all(self.pids(name) and self.ready(name) for name in probes))
        self.assertEqual(server.asked[0], ("/health", "1"))
        server.healthy = False
        (self.root / "sick").touch()
        self.wait_until(lambda: [name for name in probes if self.ready(name)] == ["tcp"])


class RuncTest(PlainTest):
    options = []
    mounted = "/{}"

    def setUp(self):
        super().setUp()
        if not self.said("with runc"):
            self.skipTest("runc cannot run here")

    def test_a_container_is_apart_and_is_killed_after_its_grace_period(self):
        self.add_pod("kept")
        self.add_pod("web", prelude='uname -n >"$ROOT/seen"; exec 9>"$ROOT/held"; flock 9; ')
        self.assertEqual((self.running("web"), (self.root / "seen").read_text()), (1, "web\n"))
        self.kill_host()
        (self.root / "manifests/web.json").unlink()
        self.start_host()
        self.wait_until(lambda: list(self.pods()) == ["kept"])
        with open(self.root / "held") as held:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def test_an_unpacked_image_is_the_root(self):
        image = self.root / "state/images/shop/tiny:1"
        image.mkdir(parents=True)
        (image / "version").write_text("tiny")
        for name in "bin", "lib", "lib64":
            (image / name).symlink_to(f"usr/{name}")
        spec = self.spec("web", prelude='cat /version >"$ROOT/seen"; ', main={"image": "shop/tiny:1", "command": ["sh"]})
        spec["volumes"].append({"name": "usr", "hostPath": {"path": "/usr"}})
        spec["containers"][0]["volumeMounts"].append({"name": "usr", "mountPath": "/usr", "readOnly": True})
        self.add_pod("odd", main={"image": "x" * 300})
        self.write("web", spec)
        self.running("web")
        self.assertEqual((self.root / "seen").read_text(), "tiny")
        self.wait_until(lambda: self.said("odd cannot start"))
