"""The Python package, over $BERTH_LIBRARY."""

import asyncio
import gc
import select
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import berth

SOURCE = Path(__file__).resolve().parents[2]
GPU = """
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: n1}, spec: {driver: gpu.example.com, nodeName: n1,
  pool: {name: n1, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: one},
  spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
"""


def node(name: str, **labels: str) -> berth.Json:
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "status": {"allocatable": {"cpu": 2, "pods": 9}}}


def pod(name: str, main: berth.Json | None = None, **spec: object) -> berth.Json:
    container = {"name": "main", "image": "a", "resources": {"requests": {"cpu": 1}}, **(main or {})}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "uid": f"{name}-1"},
            "spec": {"containers": [container], **spec}}


class Battery(berth.Plugin):
    name = "Battery"
    dependencies = berth.Dependency.NOTHING
    charged = False

    def filter(self, pod: berth.PodView, node: berth.NodeView) -> berth.Rejection | None:
        self.kept = node
        if pod.name == "odd":
            raise KeyError("odd pod")
        return None if self.charged else berth.Rejection("node(s) had a flat battery")

    def score(self, pod: berth.PodView, node: berth.NodeView) -> int:
        assert (pod.label("uplink"), pod.request("cpu"), node.allocatable("cpu")) == (None, 1000, 2000)
        assert pod.manifest()["kind"] == "Pod"
        return 100 if node.label("uplink") == "2" and node.pods()[0].uid == "resident-1" else 0

    def permit(self, pod: berth.PodView, node: str) -> berth.Wait:
        return berth.Wait(60)


class PackageTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.scheduler = self.enterContext(berth.open(mode=berth.Mode.IN_MEMORY))
        self.scheduler.apply([node("n1", uplink="1"), node("n2")])

    def test_an_open_bind_comes_again(self) -> None:
        store = self.root / "store"
        self.assertRaises(berth.NotFoundError, berth.open, store)
        with berth.open(store, berth.Mode.CREATE_IF_MISSING) as scheduler:
            self.assertRaises(berth.LockedError, berth.open, store)
            self.assertEqual(scheduler.apply([node("n1"), pod("web")])["created"], 2)
            [bind] = scheduler.step().effects
            self.assertEqual(bind[1:6], ("bind", "default/web", "web-1", "n1", False))
            scheduler.backup(self.root / "backup")
        self.assertRaisesRegex(berth.UnsuitableError, "closed", scheduler.step)

        with berth.open(store) as scheduler:
            self.assertEqual([(effect.id, effect.repeat) for effect in scheduler.step().effects], [(bind.id, True)])
            scheduler.settle(bind.id)
            self.assertEqual((scheduler.open_effects(), scheduler.check()), ([], []))
            scheduler.backup(self.root / "backup", replace=True)
        self.assertEqual(berth.repair(store, self.root / "repaired"), [])
        self.assertRaises(berth.ExistsError, berth.repair, store, self.root / "repaired")
        berth.restore(self.root / "backup", self.root / "standby", after_epoch=7)
        with berth.open(self.root / "standby") as standby:
            self.assertTrue(standby.info()["paused"])
            standby.resume()
            standby.evict("web", if_uid="web-1")
            [evict] = standby.step().effects
            self.assertEqual((evict.epoch, evict.details["reason"]), (8, "requested"))
            standby.settle(evict.id)
            self.assertEqual(standby.list("pods"), [])

    def test_a_forked_child_leaves_the_scheduler_to_its_parent(self) -> None:
        script = """if True:
            import berth, os, subprocess
            with berth.open("store", berth.Mode.CREATE_IF_MISSING, serve_operators=True) as scheduler:
                scheduler.apply("{apiVersion: v1, kind: Node, metadata: {name: n1}}")
                if os.fork() == 0:
                    scheduler.close()
                    os._exit(0)
                os.wait()
                subprocess.run([os.environ["BERTH"], "cordon", "n1", "--db", "store"], check=True, capture_output=True)
                print(scheduler.list_node_usage()[0]["unschedulable"])"""
        output = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=self.root, text=True, timeout=60)
        self.assertEqual(output, "True\n")

    def test_bad_input_raises(self) -> None:
        self.assertRaisesRegex(ValueError, "shop.yaml", self.scheduler.apply, "kind: [", source="shop.yaml")
        self.assertRaisesRegex(berth.InvalidError, "NUL", self.scheduler.cordon, "n1\0 or not")
        self.assertRaisesRegex(berth.InvalidError, "range", self.scheduler.scale, "Deployment", "web", 2**32 + 1)
        with self.assertRaises(ZeroDivisionError), self.scheduler.batch() as batch:
            batch.cordon("n1")
            raise ZeroDivisionError
        self.assertFalse(self.scheduler.list_node_usage()[0]["unschedulable"])

    def test_small_changes(self) -> None:
        scheduler = self.scheduler
        scheduler.apply(pod("web", nodeName="n1"))
        with scheduler.batch() as batch:
            batch.report("web", "web-1", berth.Phase.RUNNING, ready=True, containers=[berth.ContainerReport("main", 2)])
            batch.set_phase("gone", "gone-1", berth.Phase.RUNNING)
            batch.label("Node", "n1", "uplink", None)
            batch.patch("Node", "n1", {"metadata": {"labels": {"rack": ""}}})
            batch.taint("n1", "hot:NoSchedule")
            batch.cordon("n1", by="ann")
        self.assertEqual(batch.result["stale"], ["default/gone"])
        self.assertEqual(scheduler.get("Node", "n1")["metadata"]["labels"], {"rack": ""})
        [status] = scheduler.list_pod_status(node="n1")
        self.assertEqual((status["ready"], status["restarts"]), (True, 2))
        self.assertEqual(set(status), set(berth.PodStatus.__annotations__))
        self.assertEqual(set(batch.result), set(berth.CommitResult.__annotations__))

        scheduler.uncordon("n1")
        self.assertEqual(scheduler.list_node_usage()[0]["cordonedBy"], ["ann"])
        scheduler.untaint("n1", "hot", by=berth.ANYONE, strict=True)
        scheduler.annotate("Pod", "web", "a", "b")
        self.assertRaises(berth.ConflictError, scheduler.annotate, "Pod", "web", "a", "c", overwrite=False)
        self.assertEqual(scheduler.drain("n1", force=True)["evicting"], ["default/web"])

    def test_delivery_and_rollouts(self) -> None:
        scheduler = self.scheduler
        for image in "one", "two":
            (self.root / "web.yaml").write_text(
                "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},"
                " template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: %s}]}}}}" % image)
            scheduler.deliver(self.root, "folder")
            scheduler.step()
        self.assertEqual([entry["revision"] for entry in scheduler.rollout_history("Deployment", "web")], [1, 2])
        self.assertFalse(scheduler.rollout_status("Deployment", "web")["complete"])
        scheduler.undo_rollout("Deployment", "web")
        scheduler.scale("Deployment", "web", 3)
        spec = scheduler.get("Deployment", "web")["spec"]
        self.assertEqual((spec["replicas"], spec["template"]["spec"]["containers"][0]["image"]), (3, "one"))
        self.assertEqual(scheduler.history("Deployment", "web")[0]["workload"], "Deployment/web")
        with scheduler.fork() as fork:
            self.assertEqual(fork.delete("Node", "n2")["deleted"], 1)
            with fork.batch() as batch:
                batch.apply_path(self.root, namespace="shop")
                batch.make_set("shop", prune=True)
            self.assertEqual((batch.result["created"], fork.step().not_called), (1, []))
        self.assertEqual(scheduler.explain_manifests(pod("a", nodeSelector={"uplink": "1"}))[0]["node"], "n1")

    def test_resolve(self) -> None:
        self.scheduler.apply(pod("web", {"args": ["$(KEY)"], "envFrom": [{"secretRef": {"name": "keys"}}]}))
        self.assertRaisesRegex(berth.UnsuitableError, "keys", self.scheduler.resolve, "web")
        self.scheduler.apply("{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {KEY: é}}", keep_secrets=True)
        runnable = self.scheduler.resolve("web", "web-1")
        self.assertEqual(set(runnable), set(berth.RunnablePod.__annotations__))
        self.assertEqual(runnable["containers"][0]["argv"], ["é"])
        self.assertEqual(self.scheduler.resolve("web", mask_secrets=True)["containers"][0]["env"], {"KEY": "***"})

    def test_devices(self) -> None:
        scheduler = self.enterContext(berth.open(mode=berth.Mode.IN_MEMORY, device_claims=True))
        scheduler.apply(GPU)
        scheduler.apply([node("n1"), pod("train", resourceClaims=[{"name": "gpu", "resourceClaimName": "one"}])])
        [bind] = scheduler.step().effects
        self.assertEqual(bind.details["devices"], {"one": ["gpu gpu.example.com/n1/gpu-0"]})
        self.assertEqual(bind.resource_claims[0]["allocation"]["devices"]["results"][0]["device"], "gpu-0")
        self.assertEqual(scheduler.list_devices()[0]["holders"][0]["pods"], ["default/train"])

    def test_queues(self) -> None:
        self.scheduler.apply("{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: red}, spec: {weight: 1}}")
        self.assertIn("red", [queue["name"] for queue in self.scheduler.list_queue_status()])

    def test_a_visitor_may_raise_or_close(self) -> None:
        self.assertRaises(KeyError, self.scheduler.for_each, lambda manifest: manifest["missing"])
        visited = []

        def close(manifest: berth.Json) -> None:
            self.scheduler.close()
            visited.append(manifest["metadata"]["name"])
        self.scheduler.for_each(close, "Node")
        self.assertEqual(visited, ["n1", "n2"])

    def test_event_loops(self) -> None:
        scheduler = self.scheduler
        self.assertEqual(select.select([scheduler], [], [], 0)[0], [scheduler])
        scheduler.step()
        self.assertEqual(select.select([scheduler], [], [], 0)[0], [])
        _, commit = scheduler.list_at()

        async def first_effect() -> berth.Effect:
            asyncio.get_running_loop().call_soon(scheduler.apply, pod("web"))
            return await asyncio.wait_for(anext(scheduler.effects()), 60)
        self.assertEqual(asyncio.run(first_effect()).pod, "default/web")
        change = next(scheduler.watch(commit))
        self.assertEqual((change["name"], change["change"]), ("web", "added"))

    def test_plugins_and_the_clock(self) -> None:
        battery, now = Battery(), berth.Time(10**18, 1)
        scheduler = self.enterContext(berth.open(mode=berth.Mode.IN_MEMORY, plugins=[battery], clock=lambda: now))
        gc.collect()
        scheduler.apply([node("n1"), node("n2", uplink="2"), pod("resident", nodeName="n2"), pod("web")])
        scheduler.step()
        self.assertIn("2 node(s) had a flat battery", scheduler.pod_status("web")["message"])
        battery.charged, now = True, berth.Time(10**18, 10**11)
        scheduler.wake("Battery")
        self.assertEqual(scheduler.step().again_in, 60)
        scheduler.allow("web", "Battery")
        [bind] = scheduler.step().effects
        self.assertEqual((bind.node, bind.details["created"]), ("n2", "2001-09-09T01:46:40Z"))

        scheduler.apply(pod("late"))
        scheduler.step()
        scheduler.reject("late", "Battery", "it is night")
        self.assertIn("it is night", scheduler.pod_status("late")["message"])

        scheduler.apply(pod("odd"))
        scheduler.step()
        self.assertIn("KeyError('odd pod')", scheduler.pod_status("odd")["message"])
        self.assertRaisesRegex(berth.UnsuitableError, "a view lasts", battery.kept.label, "uplink")

    def test_pip_installs_it_from_a_git_url(self) -> None:
        # Debian's own Python is the one that has python3-pip, python3-setuptools and python3-wheel.
        python = "/usr/bin/python3"
        checkout, site = self.root / "checkout", self.root / "site"
        shutil.copytree(SOURCE / "tools/bindings/python", checkout / "tools/bindings/python")
        for words in "init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm all":
            subprocess.run(["git", *words.split()], cwd=checkout, check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation", "--no-cache-dir",
                        "--root-user-action=ignore", "--target", site,
                        f"git+{checkout.as_uri()}#subdirectory=tools/bindings/python"], check=True)
        self.assertTrue((site / "berth/py.typed").exists())
        script = "import berth, importlib.metadata as m; print(berth.__file__, m.version('berth'), berth.library_version())"
        where, ours, library = subprocess.check_output([python, "-c", script], cwd=site, text=True).split()
        self.assertEqual((Path(where).parent, ours), (site / "berth", library))
