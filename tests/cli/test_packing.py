"""--preset pack. Each command is a new process, so what one has learnt reaches the next only through the store."""

from harness import ProgramTest, as_list, configuration, manifest, node, pod

API = "resource.k8s.io/v1"
PACK = ["--preset", "pack"]


def gpus(node_name: str, count: int) -> list[dict]:
    devices = [{"name": f"gpu-{i}", "allowMultipleAllocations": True, "capacity": {"memory": {"value": "10Gi"}}}
               for i in range(count)]
    pool = {"name": node_name, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": "gpu.example.com", "nodeName": node_name, "pool": pool, "devices": devices}
    return [manifest(API, "DeviceClass", "gpu", spec={}), manifest(API, "ResourceSlice", node_name, spec=spec), node(node_name)]


def sharer(name: str, gibibytes: int) -> list[dict]:
    """A claim, and then its pod."""
    exactly = {"deviceClassName": "gpu", "capacity": {"requests": {"memory": f"{gibibytes}Gi"}}}
    return [
        manifest(API, "ResourceClaim", name, spec={"devices": {"requests": [{"name": "gpu", "exactly": exactly}]}}),
        pod(name, "100m", resourceClaims=[{"name": "gpu", "resourceClaimName": name}])
    ]


class Packing(ProgramTest):

    def place(self, name: str, gibibytes: int) -> str:
        result = self.json("schedule", "-f", "-", stdin=as_list(sharer(name, gibibytes)))
        [bind] = result["effects"]
        return bind["devices"][name][0].removeprefix("gpu gpu.example.com/")

    def test_a_share_goes_where_it_leaves_a_rest_that_pods_can_use(self) -> None:
        self.schedule(*gpus("n1", 2), flags=PACK)
        self.assertEqual(self.place("a", 6), "n1/gpu-0")
        self.assertEqual(self.place("b", 7), "n1/gpu-1")
        # The first device that fits would keep 1Gi that no pod can use, and turn `d` away.
        self.assertEqual(self.place("c", 3), "n1/gpu-1")
        self.assertEqual(self.place("d", 4), "n1/gpu-0")

    def test_a_pod_is_counted_when_its_claim_comes_and_outlasts_it(self) -> None:
        self.schedule(*gpus("n1", 1), *gpus("n2", 1)[1:], flags=PACK)
        self.assertEqual(self.place("a", 6), "n1/gpu-0")
        claim, early = sharer("early", 4)
        self.apply(early)
        self.apply(claim)
        self.berth("delete", "pod", "early")
        # The 4Gi beside `a` are kept for a pod like `early`. On n2 there remain 7Gi, which 4Gi and 3Gi fill.
        self.assertEqual(self.place("b", 3), "n2/gpu-0")

    def test_choosing_it_counts_the_pods_that_are_there(self) -> None:
        self.schedule(*gpus("n1", 1), *sharer("a", 6), *sharer("b", 4))
        self.berth("configure", *PACK)
        self.berth("delete", "pod", "b")
        self.schedule(*gpus("n2", 1)[1:])
        self.assertEqual(self.place("c", 3), "n2/gpu-0")

    def test_it_takes_every_pod_and_is_kept_until_another_configuration(self) -> None:
        self.berth("schedule", *PACK)
        self.schedule(node("n1"), node("n2"), pod("a"), pod("b", schedulerName="other"))
        self.assertEqual(self.placements(), {"a": "n1", "b": "n1"})
        self.schedule(pod("c"), flags=["--config", self.write("empty.yaml", "")])
        self.assertEqual(self.placements()["c"], "n2")

    def test_bad_choices_are_refused(self) -> None:
        self.assertIn("pack", self.error("schedule", "--preset", "tight", code=2))
        self.assertIn("excludes", self.error("schedule", *PACK, "--config", "any.yaml", code=2))
        self.assertIn("pack", self.error("schedule", "--config", self.write("c.yaml", configuration(preset="tight"))))
