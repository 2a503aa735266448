"""The program's commands on the store of an example that is running."""

import json
import os
import subprocess
import unittest

from harness import HostTest, alive

NOBODY = 65534


class OperatorTest(HostTest):
    def deploy(self, prelude=""):
        probe = {"readinessProbe": {"exec": {"command": ["true"]}}}
        spec = self.spec("web", prelude=prelude, restartPolicy="Always", main=probe)
        template = {"metadata": {"labels": {"app": "web"}}, "spec": spec}
        self.write("web", {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template},
                   "Deployment", "apps/v1")

    def living(self):
        return [pid for pid in self.pids("web") if alive(pid)]

    def rolled_out(self):
        return len(self.living()) == 2 and self.operate("rollout", "status", "deployment/web") == 0

    def test_cordon_apply_and_drain(self):
        self.deploy()
        self.start_host()
        self.wait_until(self.rolled_out)
        self.assertEqual(self.operate("cordon", "local"), 0)
        extra = self.root / "extra.json"
        extra.write_text(json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "extra"}, "spec": self.spec("extra")}))
        self.assertEqual(self.operate("apply", "-f", extra), 0)
        self.wait_until(lambda: "were unschedulable" in str(self.status("extra")))

        self.assertEqual(self.operate("drain", "local"), 0)
        self.wait_until(lambda: not self.living() and list(self.phases().values()) == ["Pending"] * 3)
        # That the box is back does not undo the operator's drain.
        self.kill_host()
        self.output.truncate(0)
        self.start_host()
        self.wait_until(lambda: self.said("running containers"))
        self.assertTrue(self.berth("get", "node", "local")["spec"]["unschedulable"])
        self.assertEqual(self.operate("uncordon", "local"), 0)
        self.wait_until(lambda: self.pids("extra") and self.rolled_out())
        self.assertEqual(len(self.pids("web")), 4)

    def test_a_version_that_exits_at_once_stalls_until_it_is_undone(self):
        self.deploy()
        self.start_host()
        self.wait_until(self.rolled_out)
        serving = self.living()
        self.deploy('echo "broken $$$$" >>"$ROOT/starts"; exit 1; ')
        self.wait_until(lambda: len(self.pids("broken")) >= 2)
        self.assertEqual((self.rolled_out(), self.living()), (False, serving))
        self.assertEqual(self.operate("rollout", "undo", "deployment/web"), 0)
        self.wait_until(lambda: self.rolled_out() and len(self.pods()) == 2)
        self.assertEqual(self.pids("web"), serving)

    @unittest.skipUnless(os.geteuid() == 0, "only root can be another user")
    def test_another_user_is_refused(self):
        self.add_pod("web")
        self.start_host()
        self.running("web")

        def cordon():
            # The other user may have no right to the folders that lead to the program.
            with open(os.environ["BERTH"], "rb") as program:
                done = subprocess.run([f"/proc/self/fd/{program.fileno()}", "--db", "state/store", "cordon", "local"],
                                      cwd=self.root, user=NOBODY, group=NOBODY, extra_groups=[], text=True,
                                      pass_fds=[program.fileno()], capture_output=True, timeout=60)
            self.assertEqual(done.returncode, 1, done.stderr)
            return done.stderr

        self.root.chmod(0o755)
        self.assertRegex(cordon(), "(?i)permission|user")
        # The host itself looks at who is asking, even if the modes let everyone in.
        subprocess.run(["chmod", "-R", "a+rwX", self.root / "state/store"], check=True)
        self.assertIn("user", cordon())
        self.assertNotIn("unschedulable", self.berth("get", "node", "local").get("spec", {}))
