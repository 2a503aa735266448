"""The examples of docs/devices.md, and the commands that show devices."""

import re
from pathlib import Path

from harness import ProgramTest

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "devices.md"
CAMERA = "camera.example.com/till-1/video1"


class DevicesTest(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S):
            self.write(name, text)

    def test_a_camera_goes_to_one_pod_and_every_view_says_which(self) -> None:
        (bind,) = self.json("schedule", "-f", "camera.yaml")["effects"]
        ((claim, devices),) = bind["devices"].items()
        self.assertEqual(devices, [f"camera {CAMERA}"])
        self.assertEqual(self.rows("get", "resourceclaims"), [[claim, "allocated,reserved", "till-1/video1", "scanner"]])
        self.assertEqual(self.rows("get", "devices")[1][:4], [CAMERA, "till-1", "whole", f"default/{claim}"])
        self.assertEqual(self.json("top")[0]["devices"], {"camera.example.com": {"total": 2, "used": 1}})
        for words in (["describe", "scanner"], ["describe", "node", "till-1"], ["report"], ["top", "devices"]):
            self.assertIn(CAMERA, self.berth(*words), words)

        second = (self.scratch / "camera.yaml").read_text(encoding="utf-8").replace("name: scanner", "name: second")
        self.assertIn("1 rejected by selector #0", self.berth("explain", "-f", self.write("second.yaml", second)))

    def test_a_gpu_is_shared_in_steps(self) -> None:
        self.berth("schedule", "-f", "camera.yaml", "-f", "gpu.yaml")
        gpu = self.json("get", "devices")[-1]
        self.assertEqual(gpu["capacity"], {"memory": {"total": "16Gi", "used": "12Gi"}})
        self.assertEqual([holder["consumed"] for holder in gpu["holders"]], [{"memory": "6Gi"}] * 2)
