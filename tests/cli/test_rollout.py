"""`rollout`, `scale`, and `schedule --elapse`."""

from harness import NOW, ProgramTest, deployment, manifest, node, pod


class RolloutTest(ProgramTest):
    def test_a_stalled_rollout_is_undone(self):
        self.schedule(node("n1"), deployment("web", 1))
        self.berth("scale", "deployment", "web", "--replicas", "2")
        self.berth("schedule")
        self.assertIn("successfully rolled out", self.berth("rollout", "status", "deploy/web"))
        self.schedule(deployment("web", 2, cpu="64"))
        self.assertIn("1 out of 2 new replicas", self.berth("rollout", "status", "deploy/web", code=1))
        self.assertEqual(self.rows("get", "deployments"), [["web", "2/2", "1", "2"]])
        self.berth("schedule", "--elapse", "10m")
        self.assertIn("exceeded its progress deadline", self.error("rollout", "status", "deploy/web"))

        self.berth("rollout", "pause", "deploy/web")
        self.assertIn("is paused", self.error("rollout", "undo", "deploy/web"))
        for action in ("resume", "undo", "status", "restart"):
            self.berth("rollout", action, "deploy/web")
        self.assertEqual([row[0] for row in self.rows("rollout", "history", "deploy/web")], ["2", "3", "4"])
        self.assertIn("64", self.berth("rollout", "history", "deploy/web", "--revision", "2"))

    def test_mistakes_are_named(self):
        self.schedule(node("n1"), deployment("web", 1), pod("lone"))
        self.assertIn("--replicas", self.error("scale", "deploy/web", code=2))
        self.assertIn("spec.replicas", self.error("scale", "deploy/web", "--replicas", "999999"))
        self.assertIn("no replicas", self.error("scale", "pod/lone", "--replicas", "1"))
        self.assertIn("no rollouts", self.error("rollout", "status", "pod/lone"))
        self.assertIn("is not status", self.error("rollout", "back", "deploy/web", code=2))
        self.assertIn("--elapse", self.error("schedule", "--elapse", "soon", code=2))

    def test_elapse_stops_at_each_timer(self):
        job = {"spec": {"template": {"spec": pod("x", cpu="0", restartPolicy="Never")["spec"]}}}
        cron = manifest("batch/v1", "CronJob", "tick", spec={"schedule": "*/20 * * * *", "jobTemplate": job})
        self.schedule(node("n1"), cron, flags=[*NOW, "--elapse", "1h"])
        self.assertEqual(list(self.placements().values()), ["n1"] * 3)
        self.assertEqual(self.rows("get", "cronjobs")[0][-2:], ["3", "2030-01-01T01:00:00Z"])
