"""Changes that are made, but that an API server would have refused or followed up."""

from harness import ProgramTest, as_list, claim, manifest, node, pod


class Warnings(ProgramTest):

    def said_by_apply(self, *objects):
        return self.run_berth("apply", "-f", "-", stdin=as_list(objects)).stderr

    def test_a_node_can_hold_no_pod(self):
        self.assertIn("can hold none", self.said_by_apply(manifest("v1", "Node", "n1", status={"capacity": {"cpu": 4}})))

    def test_explain_names_what_it_leaves_out(self):
        self.apply(node("n1"))
        done = self.run_berth("explain", "-f", "-", stdin=as_list([claim("data", "disk"), pod("web", claim="data")]))
        self.assertIn("1 other object in the input had no part", done.stderr)

    def test_schedule_with_nothing_to_store_makes_no_store(self):
        self.assertIn("there is no store", self.error("schedule"))
        self.assertFalse(self.store.exists())
