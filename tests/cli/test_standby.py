"""A primary is killed, and a standby goes on from its last backup."""

import unittest

from harness import ProgramTest, node, pod


class Nodes:
    """What runs on the site's boxes. Each refuses a leader of a lower epoch than one that it has obeyed."""

    def __init__(self):
        self.running, self.epoch = [], 0

    def obey(self, effect):
        if effect["epoch"] < self.epoch:
            return False
        self.epoch = effect["epoch"]
        self.running.append((effect["pod"].removeprefix("default/"), effect["node"]))
        return True


class StandbyTest(ProgramTest):
    def carry_out(self, nodes, *db):
        for effect in self.json("effects", *db):
            self.assertTrue(nodes.obey(effect))
            self.berth("settle", effect["id"], "done", *db)

    def test_no_pod_runs_twice_and_the_old_primary_is_outranked(self):
        nodes, standby = Nodes(), ("--db", "standby")
        self.schedule(node("n1"), node("n2"), pod("first"), flags=["--no-confirm"])
        self.carry_out(nodes)
        self.berth("backup", "saved", "--replace")
        # The last backup has one pod whose bind is open and one that is not placed. The primary then starts both.
        self.schedule(pod("open"), flags=["--no-confirm"])
        self.apply(pod("waiting"), pod("late"))
        self.berth("backup", "saved", "--replace")
        with self.stalled_writer() as primary:
            while len(effects := self.json("effects")) < 3:
                self.assertIsNone(primary.poll())
            for effect in effects:
                self.assertTrue(effect["pod"] == "default/late" or nodes.obey(effect))
            primary.kill()
        [undelivered] = [effect for effect in self.json("effects") if effect["pod"] == "default/late"]

        self.berth("restore", "saved", "--after-epoch", nodes.epoch + 4, *standby)
        self.apply(*(pod(name, nodeName=box) for name, box in nodes.running), flags=standby)
        self.berth("resume", *standby)
        [effect] = self.json("schedule", "--no-confirm", *standby)["effects"]
        self.assertEqual((effect["pod"], effect["epoch"]), ("default/late", undelivered["epoch"] + 5))
        self.carry_out(nodes, *standby)

        self.assertFalse(nodes.obey(undelivered))
        self.assertCountEqual(nodes.running, self.placements(*standby).items())
        self.assertCountEqual([name for name, _ in nodes.running], ["first", "open", "waiting", "late"])
        self.berth("backup", "saved", "--replace", *standby)
        self.assertIn("left as it is", self.error("backup", "saved", "--replace"))

    def test_an_epoch_must_be_a_number(self):
        self.assertIn("--after-epoch", self.error("restore", "saved", "--after-epoch", "-1", code=2))


if __name__ == "__main__":
    unittest.main()
