"""Flags, exit codes and input."""

import subprocess

from harness import ProgramTest, as_list, configuration, manifest, node, pod

NEED_A_STORE = [
    "get pods", "effects", "explain web", "describe web", "history", "top", "dump", "dump pods", "report", "check",
    "backup copy", "repair copy", "resume", "delete pod web", "settle 1 done", "cordon n1", "uncordon n1", "drain n1",
    "evict web", "fence n1", "rebalance", "upgrade", "scale deploy/web --replicas 1", "rollout status deploy/web",
    "resolve web", "label pod web a=b", "annotate pod web a=b", "taint n1 a:NoSchedule", "patch pod web -p {}",
    "configure --clear"
]

BAD_QUANTITY = """\
apiVersion: v1
kind: Node
metadata: {name: n2}
---
apiVersion: v1
kind: Pod
metadata: {name: cart, namespace: shop}
spec:
  containers:
    - name: main
      image: cart
      resources:
        requests:
          memory: 512MB
"""


class Usage(ProgramTest):

    def test_version_and_help(self):
        self.assertRegex(self.berth("--version"), r"^berth \d+\.\d+\.\d+\n$")
        commands = {line.split()[0] for line in NEED_A_STORE} | {"apply", "schedule", "restore"}
        overview = self.berth("--help")
        for command in commands:
            self.assertIn(f"  {command} ", overview)
            self.assertIn("--db", self.berth(command, "--help"))

    def test_wrong_usage_exits_with_2_and_makes_no_store(self):
        for line in [
                "", "frobnicate", "get", "get pods -o xml", "get pods web -A", "get pod/a b", "apply", "apply -f",
                "schedule --fast", "schedule --now yesterday", "schedule --now 9999-01-01T00:00:00Z", "delete",
                "delete pods", "delete pod a -l b=c", "settle 1", "settle done", "settle one done", "settle 1 maybe",
                "explain", "history a b", "dump nonsense", "dump -o table", "backup", "backup a b", "report -o json",
                "apply -f - --validate=never"
        ]:
            with self.subTest(line):
                done = self.run_berth(*line.split(), code=2)
                self.assertEqual(done.stdout, "")
                self.assertRegex(done.stderr, r"^error: .+\nSee `berth.* --help`")
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_only_some_commands_make_a_store(self):
        for line in NEED_A_STORE:
            with self.subTest(line):
                self.assertIn("berth-state", self.error(*line.split()))
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_the_flag_wins_over_the_variable(self):
        environment = {"BERTH_DB": "variable"}
        for words in ["apply -f -", "apply -f - --db after", "--db before apply -f -"]:
            self.berth(*words.split(), stdin=as_list([pod("web")]), environment=environment)
        self.assertEqual({path.name for path in self.scratch.iterdir()}, {"variable", "after", "before"})

    def test_flags_as_kubectl_takes_them(self):
        self.apply(pod("web", labels={"app": "web"}), pod("other"), flags=["-n", "shop"])
        expected = self.json("get", "pods", "-n", "shop", "-l", "app=web")
        self.assertEqual(len(expected["items"]), 1)
        for line in [
                "get po -n=shop -l=app=web", "get -nshop Pod -lapp=web", "get pod --namespace=shop --selector=app=web"
        ]:
            self.assertEqual(self.json(*line.split()), expected)
        self.assertEqual(self.berth("get", "pods", "-A", "-o=yaml"), self.berth("get", "pods", "-A", "-oyaml"))

    def test_output_that_cannot_be_written_is_a_failure(self):
        self.apply(node("n1"))
        with open("/dev/full", "w") as full:
            process = self.start("get", "nodes", stdout=full, stderr=subprocess.PIPE)
        self.assertIn(b"No space left", process.communicate()[1])
        self.assertEqual(process.returncode, 1)


class Input(ProgramTest):

    def test_files_directories_and_standard_input(self):
        self.write("site/b.yml", as_list([pod("b")]))
        self.write("site/a.JSON", as_list([pod("a")]))
        self.write("site/inner/c.yaml", as_list([pod("c")]))
        self.write("site/README.md", "Not a manifest.")
        self.write("site/.#a.yaml", "An editor's lock.")
        self.write("one.txt", as_list([pod("one")]))
        self.berth("apply", "-f", "site", "-f", "one.txt", "-f", "-", stdin=as_list([pod("piped")]))
        self.assertEqual(set(self.placements()), {"a", "b", "one", "piped"})
        self.assertIn("1 created, 0 updated, 2 unchanged", self.berth("apply", "-R", "-f", "site"))

    def test_a_directory_is_read_in_order_of_name(self):
        for name in "dbca":
            self.write(f"site/{name}.yaml", as_list([pod(name)]))
        self.apply(node("n1", cpu="2"))
        self.berth("schedule", "-f", "site")
        self.assertEqual(self.placements(), {"a": "n1", "b": "n1", "c": None, "d": None})

    def test_an_error_names_file_line_and_field_and_nothing_is_stored(self):
        self.write("good.json", as_list([pod("web")]))
        self.write("shop.yaml", BAD_QUANTITY)
        self.error("apply", "-f", "shop.yaml")
        self.assertFalse(self.store.exists())
        self.apply(node("n1"))
        before = self.berth("dump", "all")
        for command in ("apply", "schedule"):
            self.assertRegex(
                self.error(command, "-f", "good.json", "-f", "shop.yaml"),
                r"shop\.yaml:14:\d+: Pod shop/cart: spec\.containers\[0\]\.resources\.requests\.memory: .*512MB")
        self.assertEqual(self.berth("dump", "all"), before)

    def test_input_that_is_not_there(self):
        (self.scratch / "empty").mkdir()
        with open(self.scratch / "huge.yaml", "wb") as sparse:
            sparse.truncate(2 << 30)
        self.assertIn("missing.yaml: No such file", self.error("apply", "-f", "missing.yaml"))
        self.assertIn("empty holds no .yaml", self.error("apply", "-f", "empty"))
        self.assertIn("no objects in standard input", self.error("apply", "-f", "-"))
        self.assertIn("limit of 1 GiB", self.error("apply", "-f", "huge.yaml"))
        self.assertFalse(self.store.exists())

    def test_warnings_and_kinds_that_are_only_kept(self):
        objects = [
            pod("web", nodeSelecter={"disk": "ssd"}),
            manifest("v1", "ConfigMap", "settings", data={"a": "b"}),
            manifest("v1", "Secret", "token", stringData={"token": "hunter2"})
        ]
        done = self.run_berth("apply", "-f", "-", "--validate=warn", stdin=as_list(objects))
        self.assertRegex(done.stderr, "warning: .*nodeSelecter")
        self.assertRegex(done.stderr, "warning: .*Secret.*token")
        self.assertIn("Kept 1 of them", done.stdout)
        self.assertEqual(self.json("get", "configmap", "settings")["data"], {"a": "b"})
        self.assertNotIn("hunter2", self.berth("dump", "all"))

    def test_a_bad_configuration_is_named(self):
        self.write("slow.yaml", configuration(podInitialBackoffSeconds="soon"))
        self.assertRegex(self.error("schedule", "--config", "slow.yaml"), r"slow\.yaml.*podInitialBackoffSeconds")
        self.write("typo.yaml", configuration(profiles=[{"plugins": {"score": {"enabled": [{"name": "Sparkle"}]}}}]))
        self.assertIn("Sparkle", self.error("schedule", "--config", "typo.yaml"))
