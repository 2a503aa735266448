"""The commands that only read."""

import json
import os
import re
from html.parser import HTMLParser

from harness import ProgramTest, as_list, claim, configuration, deployment, gang, manifest, node, pod, storage_class

TAINT = [{"key": "gpu", "effect": "NoSchedule"}]
READERS = [
    "get all -A", "get pods -o wide", "get nodes -o wide", "get all -o json", "get all -o yaml", "effects", "top",
    "history", "history -o json", "explain big", "explain big -o json", "describe big", "describe node n1", "report",
    "dump", "dump -o yaml", "dump all", "check"
]


class Page(HTMLParser):

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(attributes)

    def handle_data(self, data):
        self.text.append(data)


class Inspect(ProgramTest):

    def setUp(self):
        super().setUp()
        self.schedule(node("n1"), node("n2", "2", taints=TAINT), pod("web", labels={"app": "web"}), pod("big", "9"),
                      flags=["--now", "2030-01-01T00:00:00Z"])

    def test_reading_changes_no_file(self):
        before = self.files()
        for line in READERS:
            self.berth(*line.split())
        self.assertEqual(self.files(), before)

    def test_get(self):
        self.apply(pod("cart"), flags=["-n", "shop"])
        self.assertEqual([row[:3] for row in self.rows("get", "pods")],
                         [["big", "unschedulable", "-"], ["web", "bound", "n1"]])
        self.assertEqual([row[:2] for row in self.rows("get", "po", "-A", "-l", "!app")],
                         [["default", "big"], ["shop", "cart"]])
        self.assertEqual(self.rows("get", "no/n2")[0][-1], "gpu:NoSchedule")
        self.assertEqual(self.json("get", "pod", "shop/cart")["metadata"]["namespace"], "shop")
        self.assertEqual(self.json("get", "pvc"),
                         {"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": "5"}, "items": []})
        self.assertEqual([o["kind"] for o in self.json("get", "pod/web", "node/n1")["items"]], ["Pod", "Node"])
        condition = self.json("get", "pod", "big")["status"]["conditions"][0]
        self.assertEqual((condition["type"], condition["status"]), ("PodScheduled", "False"))
        self.assertIn("ghost", self.error("get", "pod", "ghost"))
        self.assertIn("pords", self.error("get", "pords"))

    def test_get_as_yaml_can_be_applied(self):
        self.berth("apply", "--db", "copy", "-f", "-", stdin=self.berth("get", "all", "-o", "yaml"))
        self.assertEqual(self.placements("--db", "copy"), {"big": None, "web": "n1"})

    def test_explain_says_why_a_pod_is_pending(self):
        output = self.berth("explain", "big")
        self.assertIn("default/big would wait: 0/2 nodes are available", output)
        self.assertRegex(output, r"n1 +Insufficient cpu\n +n2 +node\(s\) had untolerated taint[^,]*\n")
        self.assertRegex(self.berth("explain", "pod", "big", "--all-reasons"), r"n2 +.*taint.*, Insufficient cpu")

    def test_explain_says_why_that_node(self):
        self.apply(node("n3"))
        self.write("new.json", as_list([pod("new"), pod("huge", "99")]))
        new, huge = self.json("explain", "-f", "new.json")
        self.assertEqual((new["pod"], new["node"], huge["pod"], huge["node"]),
                         ("default/new", "n3", "default/huge", None))
        n1, _, n3 = new["nodes"]
        self.assertRegex(self.berth("explain", "-f", "new.json"),
                         rf"would go to n3. It leads n1 by {n3['score'] - n1['score']}: .*NodeResourcesFit \+")
        self.assertNotIn("new", self.placements())

    def test_explain_with_another_configuration(self):
        self.write("any.yaml",
                   configuration(profiles=[{"plugins": {"multiPoint": {"disabled": [{"name": "NodeResourcesFit"}]}}}]))
        self.assertEqual(self.json("explain", "big", "--config", "any.yaml")[0]["node"], "n1")
        self.assertIsNone(self.json("explain", "big")[0]["node"])

    def test_explain_names_victims(self):
        self.assertIn("make room on n1 by evicting default/web",
                      self.berth("explain", "-f", "-", stdin=as_list([pod("urgent", "4", priority=5)])))

    def test_describe_a_pending_pod(self):
        output = self.berth("describe", "pod", "big")
        self.assertRegex(output, "State: +unschedulable")
        self.assertRegex(output, "Reason: .*Insufficient cpu")
        self.assertRegex(output, "Latest decisions:\n.*\n +2030-01-01T00:00:00Z +unschedulable")
        for name in ("big", "default/big", "pod/big"):
            self.assertEqual(self.berth("describe", name), output)

    def test_describe_an_open_effect_and_a_volume(self):
        self.schedule(storage_class("disk"), claim("data", "disk"), pod("db", claim="data"))
        self.schedule(pod("reader", claim="data"), flags=["--no-confirm", "--now", "2030-01-01T00:00:00Z"])
        output = self.berth("describe", "reader", "--now", "2030-01-01T03:00:00Z")
        self.assertRegex(output, r"bind +default/reader +n1 +3h")
        self.assertRegex(output, r"data +pvc-\S+ +kubernetes.io/hostname=n1")
        self.assertRegex(self.berth("describe", "pvc", "data"), r"Used by:\n.*\n +db .*\n +reader ")

    def test_describe_a_gang_that_falls_short(self):
        self.schedule(*gang("train", minimum=3, members=2))
        shortfall = r"default/train +3 +2 +0 "
        self.assertRegex(self.berth("describe", "train-0"), shortfall)
        self.assertRegex(self.berth("get", "podgroups"), shortfall)
        self.assertRegex(self.berth("describe", "podgroup", "train"), r"Members:\n.*\n +train-0 .*\n +train-1 ")
        self.assertIn("0 of at least 3", self.berth("report"))

    def test_describe_a_node_and_a_workload(self):
        self.schedule(deployment("shop", 2))
        self.assertRegex(self.berth("describe", "node", "n1"), r"(?s)cpu .* 3 of 4.*default +web +bound")
        self.assertEqual(len(re.findall(r"shop-\S+ +bound +n1", self.berth("describe", "deploy/shop"))), 2)

    def test_history(self):
        self.assertEqual([(e["event"], e["node"]) for e in self.json("history", "web")][-1], ("bound", "n1"))
        self.assertEqual({e["pod"] for e in self.json("history")}, {"default/web", "default/big"})
        self.assertIn("ghost", self.error("history", "ghost"))
        self.berth("delete", "pod", "big")
        self.assertIn("Insufficient cpu", self.berth("history", "big"))

    def test_history_of_one_namespace(self):
        self.schedule(pod("cart"), flags=["-n", "shop"])
        for flags, pods in [(["-n", "shop"], {"shop/cart"}), (["-n", "default"], {"default/web", "default/big"}),
                            ([], {"shop/cart", "default/web", "default/big"})]:
            self.assertEqual({e["pod"] for e in self.json("history", *flags)}, pods)

    def test_describing_several_is_describing_each(self):
        self.schedule(deployment("a", 2, "10m"), deployment("b", 1, "10m"))
        for kind, names in [("node", ["n1", "n2"]), ("deploy", ["a", "b"]), ("pod", ["web", "big"])]:
            self.assertEqual(self.berth("describe", kind, *names),
                             "\n".join(self.berth("describe", kind, name) for name in names))

    def test_top(self):
        rows = self.rows("top")
        self.assertEqual(rows[0], ["n1", "cpu", "[#####...............]", "25%", "1", "of", "4"])
        self.assertEqual(rows[2], ["pods", "[#...................]", "1%", "1", "of", "110"])
        self.assertEqual(rows[-3], ["(2", "nodes)", "cpu", "[###.................]", "16%", "1", "of", "6"])
        self.assertEqual(self.json("top", "n1")[0]["resources"]["cpu"], {"allocatable": 4000, "requested": 1000})
        self.apply(pod("squatter", "6", nodeName="n2"))
        self.assertEqual(self.rows("top", "n2")[0][1:5], ["(overcommitted)", "cpu", "[####################]", "300%"])

    def test_report(self):
        self.berth("report", "-o", "site.html")
        page = Page((self.scratch / "site.html").read_text(encoding="utf-8"))
        self.assertIn(("style", "width:25%"), page.attributes)
        self.assertLessEqual({"n1", "default/web", "default/big", "gpu:NoSchedule"}, set(page.text))
        self.assertIn("Insufficient cpu", "".join(page.text))
        self.assertFalse({name for name, _ in page.attributes} & {"src", "href"})
        self.assertIn("No such file", self.error("report", "-o", "nowhere/site.html"))

    def test_dump_decodes_records(self):
        self.schedule(pod("open"), flags=["--no-confirm"])
        records = {(r["family"], r["key"]): r["value"] for r in map(json.loads, self.berth("dump", "all").splitlines())}
        self.assertEqual(records["default", "settings"]["host"], "berth")
        self.assertEqual(records["nodes", "n2"]["body"]["taints"], TAINT)
        self.assertEqual(records["pods", "default/web"]["shape"]["labels"], [{"key": "app", "value": "web"}])
        self.assertEqual(records["bindings", "default/web"]["node"], "n1")
        self.assertEqual(records["queue", "default/big"]["queue"], "Unschedulable")
        effect = json.loads(self.berth("dump", "effects"))["value"]
        self.assertEqual((effect["type"], effect["pod"]), ("Bind", "default/open"))

    def test_a_dump_can_be_applied(self):
        self.schedule(deployment("shop", 2, "100m"), storage_class("disk"), claim("data", "disk"),
                      pod("db", claim="data"))
        self.berth("cordon", "n2")
        for form in ("json", "yaml"):
            with self.subTest(form):
                self.berth("apply", "--db", form, "-f", "-", stdin=self.berth("dump", "-o", form))
                self.assertIn("Nothing moved", self.berth("schedule", "--db", form))
                self.assertEqual(self.placements("--db", form), self.placements())
                for line in ("top", "get pv", "get pvc"):
                    self.assertEqual(self.berth(*line.split(), "--db", form), self.berth(*line.split()))
                self.berth("check", "--db", form)


class HostileText(ProgramTest):
    TEXT = "\x1b[2J\x07\r\x7f\x9b31m\u202e</td><script>alert(1)</script>\"'&amp; 港"

    def assert_inert(self, output):
        self.assertNotRegex(output, "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")

    def test_stays_text_everywhere(self):
        self.store = self.scratch / self.TEXT.replace("/", "")
        flags = ["--db", self.store.name]
        noted = manifest("v1", "ConfigMap", "noted", data={self.TEXT: self.TEXT})
        self.schedule(node("n1"), pod("big"), noted, flags=[*flags, "--no-confirm"])
        self.berth("settle", self.json("effects", *flags)[0]["id"], "refused", "--reason", self.TEXT, *flags)
        for line in READERS:
            with self.subTest(line):
                self.assert_inert(self.berth(*line.split(), *flags))
        self.assertIn("\\u001b[2J", self.berth("describe", "big", *flags))
        self.assertEqual(self.json("get", "configmap", "noted", *flags)["data"], noted["data"])
        self.berth("apply", "-f", "-", stdin=self.berth("dump", "-o", "yaml", *flags))
        self.assertEqual(self.json("get", "configmap", "noted")["data"], noted["data"])

        page = Page(self.berth("report", *flags))
        self.assertNotIn("script", page.tags)
        self.assertIn("</td><script>alert(1)</script>\"'&amp; 港", "".join(page.text))

    def test_bytes_that_are_not_utf_8_are_replaced(self):
        # A lone byte, a cut character, an overlong form, a surrogate and a code past U+10FFFF. Output is read strictly.
        text = os.fsdecode(b"<\x9b \xe6\xb8 \xc0\x9b \xed\xa0\x80 \xf4\x90\x80\x80> \xe6\xb8\xaf \xe6")
        flags = ["--db", text]
        self.schedule(node("n1"), pod("big"), flags=[*flags, "--no-confirm"])
        self.berth("settle", self.json("effects", *flags)[0]["id"], "refused", "--reason", text, *flags)
        for line in READERS:
            with self.subTest(line):
                self.assert_inert(self.berth(*line.split(), *flags))
        for line in "describe big", "report":
            self.assertIn("港", self.berth(*line.split(), *flags))
        self.assertRegex(self.json("history", *flags)[-1]["detail"], "<\ufffd [\ufffd ]+> 港")
        self.assertIn("<\\ufffd ", self.error("apply", "-f", text + "/missing"))

    def test_stays_text_in_errors(self):
        self.assert_inert(self.error("apply", "-f", "-", stdin=as_list([pod("web", self.TEXT)])))
        self.assert_inert(self.error("apply", "-f", self.TEXT))
        self.assert_inert(self.error(self.TEXT, code=2))
