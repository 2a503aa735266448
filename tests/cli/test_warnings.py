"""Changes that are made, but that an API server would have refused or followed up."""

from harness import ProgramTest, as_list, manifest


class Warnings(ProgramTest):

    def said_by_apply(self, *objects):
        return self.run_berth("apply", "-f", "-", stdin=as_list(objects)).stderr

    def test_a_node_can_hold_no_pod(self):
        self.assertIn("can hold none", self.said_by_apply(manifest("v1", "Node", "n1", status={"capacity": {"cpu": 4}})))

    def test_schedule_with_nothing_to_store_makes_no_store(self):
        self.assertIn("there is no store", self.error("schedule"))
        self.assertFalse(self.store.exists())
