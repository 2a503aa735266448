"""`label`, `annotate`, `taint`, `patch`, `resolve` and `configure`."""

import json
import os
import subprocess

from harness import ProgramTest, configuration, deployment, manifest, node, pod


class EditTest(ProgramTest):
    def metadata(self, kind: str, name: str) -> dict:
        return self.json("get", kind, name)["metadata"]

    def test_label_and_annotate(self) -> None:
        self.schedule(node("n1"), node("n2"), pod("web", nodeSelector={"store": "0042"}))
        self.assertEqual(self.berth("label", "node", "n2", "store=0042", "a=b"), "Labelled Node n2.\n")
        self.assertIn("no change", self.berth("label", "node/n2", "store=0042"))
        self.berth("schedule")
        self.assertEqual(self.placements(), {"web": "n2"})
        self.assertIn("--overwrite", self.error("label", "nodes", "--all", "a=c"))
        self.assertNotIn("a", self.metadata("node", "n1")["labels"])
        self.berth("label", "nodes", "-l", "a=b", "a=c", "store-", "--overwrite")
        self.assertEqual(self.metadata("node", "n2")["labels"], {"kubernetes.io/hostname": "n2", "a": "c"})
        self.berth("annotate", "pod", "web", "note=a=b -", "--dry-run")
        self.assertNotIn("annotations", self.metadata("pod", "web"))
        self.berth("annotate", "pod", "web", "note=a=b -")
        self.assertEqual(self.metadata("pod", "web")["annotations"], {"note": "a=b -"})

    def test_taint(self) -> None:
        self.apply(node("n1"))
        self.berth("taint", "nodes", "n1", "gpu=a:NoSchedule")
        self.assertIn("--overwrite", self.error("taint", "n1", "gpu=b:NoSchedule"))
        self.berth("taint", "node/n1", "gpu=b:NoSchedule", "--overwrite")
        self.assertIn("untolerated taint", self.schedule(node("n1"), pod("web")))
        self.assertIn("gpu=b:NoSchedule", self.berth("get", "nodes"))
        self.assertEqual(self.berth("taint", "nodes", "--all", "gpu-"), "Untainted Node n1.\n")
        self.assertIn("has no taint", self.error("taint", "nodes", "n1", "gpu:NoSchedule-"))
        self.berth("schedule")
        self.assertEqual(self.placements(), {"web": "n1"})

    def test_patch_and_the_table_of_pods(self) -> None:
        self.apply(node("n1"), node("n2"), deployment("web", 1))
        self.berth("patch", "deployment", "web", "--type", "merge", "-p", '{"spec": {"replicas": 2}}')
        self.berth("schedule")
        [[name, *rest]] = self.rows("get", "pods", "--field-selector", "spec.nodeName=n2")
        self.assertEqual(rest, ["bound", "n2", "1/1", "0"])
        status = {"conditions": [{"type": "Ready", "status": "False"}],
                  "containerStatuses": [{"name": "main", "restartCount": 4}]}
        self.berth("patch", f"pod/{name}", "--type=merge", "--patch-file", "-", stdin=json.dumps({"status": status}))
        self.assertEqual(self.rows("get", "pod", name), [[name, "bound", "n2", "0/1", "4"]])

    def test_wrong_usage(self) -> None:
        for line in [
                "label node n1", "label nodes a=b", "label a=b", "label node n1 a=b n2", "label node n1 --all a=b",
                "taint nodes n1", "taint nodes a:NoSchedule", "patch pod web", "patch pod web --type json -p []",
                'patch pod web -p {"spec":{"containers":[]}}', "resolve a b", "configure",
                "get nodes --field-selector spec.nodeName=n1", "get pods --field-selector spec.nodeName!=n1"
        ]:
            with self.subTest(line):
                self.error(*line.split(), code=2)

    def test_resolve_masks_secrets_and_names_what_is_missing(self) -> None:
        web = pod("web", volumes=[{"name": "data", "hostPath": {"path": "/srv/disk"}}])
        web["spec"]["containers"][0].update(
            command=["sh", "$(STORE):$(DB_PASS)"], volumeMounts=[{"name": "data", "mountPath": "/data"}],
            envFrom=[{"configMapRef": {"name": "shop"}}, {"prefix": "DB_", "secretRef": {"name": "db"}}])
        self.schedule(node("n1"), web)
        self.assertRegex(self.error("resolve", "web"), "ConfigMap default/shop not found; Secret default/db not found")
        self.apply(manifest("v1", "ConfigMap", "shop", data={"STORE": "0042"}),
                   manifest("v1", "Secret", "db", stringData={"PASS": "hunter2"}), flags=["--keep-secrets"])
        [main] = self.json("resolve", "pod/web")["containers"]
        self.assertEqual((main["argv"], main["env"]), (["sh", "0042:***"], {"STORE": "0042", "DB_PASS": "***"}))
        self.assertEqual([(m["path"], m["source"], m["readOnly"]) for m in main["mounts"]],
                         [("/data", "/srv/disk", False)])
        self.assertIn("DB_PASS=***", self.berth("resolve", "web"))

    def test_configure_changes_another_hosts_configuration(self) -> None:
        subprocess.run([os.environ["BERTH_OTHER_HOST"], self.store, json.dumps(pod("web"))], check=True)
        self.berth("configure", "--config", self.write("other.json", configuration(profiles=[{"schedulerName": "x"}])))
        self.assertEqual(self.rows("get", "pods")[0][1], "gated")
        self.berth("configure", "--clear")
        self.assertEqual(self.rows("get", "pods")[0][1], "active")
