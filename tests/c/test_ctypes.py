"""The shared library from another language. Numbers and layouts are written out here, so that changing one fails."""

import json
import os
import queue
import re
import shutil
import subprocess
import tempfile
import unittest
from ctypes import (CDLL, CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32,
                    c_uint64, c_void_p, sizeof, string_at)
from pathlib import Path

LIBRARY = os.environ["BERTH_LIBRARY"]
HEADER = Path(__file__).resolve().parents[2] / "engine/include/berth/berth.h"
INVALID, NOT_FOUND, CONFLICT, LOCKED, DAMAGED, UNSUITABLE, EXISTS = 1, 2, 3, 4, 6, 8, 9
TOO_OLD = 11
MUST_EXIST, CREATE_IF_MISSING, READ_ONLY = 0, 1, 2
BIND, EVICT, PROVISION, DEPROVISION = 1, 2, 3, 4
DONE = 1
NO_ADMISSION, VISIT, DEPROVISION_EFFECTS, READINESS_REPORTS = 1, 16, 64, 128
KEEP_SECRETS = FORCE = WITHOUT_SECRETS = 1

Log = CFUNCTYPE(None, c_void_p, c_int32, c_char_p)
Handler = CFUNCTYPE(None, c_void_p, c_void_p, c_int32, c_char_p)


class Options(Structure):
    """As in the first release, so every test also shows that the library takes the shorter struct."""
    _fields_ = [("size", c_size_t), ("directory", c_char_p), ("mode", c_int32), ("flags", c_uint32),
                ("host", c_char_p), ("configuration", c_char_p), ("assumed_ttl_ms", c_int64), ("log", Log),
                ("log_context", c_void_p)]


class ApplyOptions(Structure):
    _fields_ = [("size", c_size_t), ("source", c_char_p), ("default_namespace", c_char_p), ("if_uid", c_char_p),
                ("flags", c_uint64)]


class Effect(Structure):
    _fields_ = [("size", c_size_t), ("id", c_uint64), ("type", c_int32), ("repeat", c_int32), ("pod", c_char_p),
                ("uid", c_char_p), ("node", c_char_p), ("claim", c_char_p), ("json", c_char_p), ("volume", c_char_p),
                ("epoch", c_uint32), ("preemptor", c_char_p), ("resource_claims", c_char_p)]


library = CDLL(LIBRARY)
library.berth_effects_at.argtypes = [c_void_p, c_size_t]
library.berth_effects_at.restype = POINTER(Effect)
library.berth_version.restype = c_char_p


class Failure(Exception):
    """Its arguments are the code and the message."""


def take(text):
    copy = string_at(text).decode()
    library.berth_free(text)
    return copy


def call(name, *arguments):
    error = c_void_p()
    if code := getattr(library, "berth_" + name)(*arguments, byref(error)):
        raise Failure(code, take(error))


def ask(name, *arguments):
    text = c_void_p()
    call(name, *arguments, byref(text))
    return json.loads(take(text))


def sized(text):
    return text, c_size_t(len(text))


def copies_of(effects):
    copies = []
    while effect := library.berth_effects_at(effects, len(copies)):
        copies.append({name: getattr(effect.contents, name) for name, _ in Effect._fields_})
    return copies


def step(scheduler):
    effects = c_void_p()
    call("step", scheduler, byref(effects), None)
    copies = copies_of(effects)
    library.berth_effects_free(effects)
    return copies


NODE = b"{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {capacity: {pods: 1}}}"
SECRET = b"{apiVersion: v1, kind: Secret, metadata: {name: token}}"


def pod(name, **spec):
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": name}},
                       "spec": {"containers": [{"name": "a", "image": "a"}], **spec}}).encode()


class CtypesTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def open(self, mode=CREATE_IF_MISSING, manifests=(), **fields):
        scheduler = c_void_p()
        call("open", byref(Options(sizeof(Options), bytes(self.root / "state"), mode, **fields)), byref(scheduler))
        self.addCleanup(self.close, scheduler)
        for manifest in manifests:
            call("apply", scheduler, *sized(manifest))
        return scheduler

    def close(self, scheduler):
        library.berth_close(scheduler)
        scheduler.value = None

    def fails(self, code, function, *arguments, **fields):
        with self.assertRaises(Failure) as failure:
            function(*arguments, **fields)
        self.assertEqual(failure.exception.args[0], code, failure.exception)

    def test_a_folder_is_tried_on_a_fork_delivered_and_followed(self):
        scheduler, fork, listing, commit = self.open(manifests=[NODE]), c_void_p(), c_void_p(), c_uint64()
        call("list_at", scheduler, None, None, None, byref(listing), byref(commit))
        self.assertEqual(len(json.loads(take(listing))), 1)
        (self.root / "web.json").write_bytes(pod("web"))
        call("fork", scheduler, byref(fork))
        self.addCleanup(self.close, fork)
        for target in fork, scheduler:
            self.assertEqual(ask("changes", scheduler, commit, c_int64(0))["changes"], [])
            self.assertEqual(ask("deliver", target, bytes(self.root), b"shop", None, 0)["created"], 1)
            self.assertEqual([effect["node"] for effect in step(target)], [b"n1"])
        changes = ask("changes", scheduler, commit, c_int64(0))["changes"]
        self.assertEqual([change["change"] for change in changes], ["added", "modified"])
        self.assertEqual([entry["event"] for entry in ask("history", scheduler, b"node", b"n1", c_int64(0))], ["assumed"])
        self.fails(TOO_OLD, ask, "changes", scheduler, c_uint64(99), c_int64(0))

    def test_a_rollout_waits_for_readiness_and_is_undone(self):
        class Container(Structure):
            _fields_ = [("name", c_char_p), ("restarts", c_int32), ("ended", c_int32), ("exit_code", c_int32),
                        ("reason", c_char_p)]

        web = b"deployment", b"web"
        template = {"metadata": {"labels": {"app": "web"}}, "spec": json.loads(pod("web"))["spec"]}
        deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
                      "spec": {"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": template}}
        scheduler = self.open(manifests=[NODE, json.dumps(deployment).encode()], flags=READINESS_REPORTS)
        call("scale", scheduler, *web, 1)
        bind, = step(scheduler)
        for ready in (False, True):
            call("report", scheduler, bind["pod"], bind["uid"], 1, ready, byref(Container(b"a", 3)), c_size_t(1), None)
            self.assertEqual(ask("rollout_status", scheduler, *web)["complete"], ready)
        self.assertEqual(ask("get", scheduler, b"pod", bind["pod"])["status"]["containerStatuses"][0]["restartCount"], 3)
        call("rollout_restart", scheduler, *web)
        call("rollout_undo", scheduler, *web, c_int64(0))
        self.assertEqual(ask("rollout_history", scheduler, *web)[-1], {"revision": 3, "changeCause": "", "template": template})
        call("rollout_pause", scheduler, b"web", 1)
        self.assertRaisesRegex(Failure, "is paused", call, "rollout_restart", scheduler, *web)

    def test_exports_what_the_header_declares_and_nothing_else(self):
        declared = set(re.findall(r"\b(berth_\w+)\(", HEADER.read_text()))
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", "--just-symbols", LIBRARY], text=True)
        self.assertEqual({symbol.split("@")[0] for symbol in symbols.split()} - {"BERTH_0.1", "BERTH_0.2"}, declared)
        self.assertLessEqual({"berth_apply@@BERTH_0.1", "berth_apply_with@@BERTH_0.2"}, set(symbols.split()))
        self.assertRegex(subprocess.check_output(["objdump", "-p", LIBRARY], text=True), r"SONAME +libberth\.so\.0\n")
        self.assertRegex(library.berth_version(), rb"^\d+\.\d+\.\d+$")

    def test_an_open_bind_comes_again(self):
        scheduler = self.open(manifests=[NODE, pod("web")])
        [first] = step(scheduler)
        self.close(scheduler)
        [again] = step(self.open(MUST_EXIST))
        self.assertEqual([first[field] for field in ("size", "type", "pod", "node", "repeat")],
                         [sizeof(Effect), BIND, b"default/web", b"n1", 0])
        self.assertEqual((again["id"], again["uid"], again["repeat"]), (first["id"], first["uid"], 1))

    def test_a_handler_settles_on_berths_thread(self):
        scheduler = self.open(manifests=[NODE])
        settled = queue.Queue()

        @Handler
        def handler(context, effects, code, _message):
            for effect in copies_of(effects):
                call("settle", scheduler, c_uint64(effect["id"]), DONE, None)
                settled.put((context, code, effect["pod"]))

        call("start", scheduler, handler, c_void_p(7))
        self.addCleanup(library.berth_stop, scheduler)
        call("apply", scheduler, *sized(pod("web")))
        self.assertEqual(settled.get(timeout=60), (7, 0, b"default/web"))
        self.assertEqual(ask("get", scheduler, b"Pod", b"web")["spec"]["nodeName"], "n1")

    def test_answers_are_json(self):
        scheduler = self.open(manifests=[NODE, pod("web"), pod("late")])
        step(scheduler)
        self.assertEqual([item["metadata"]["name"] for item in ask("list", scheduler, b"pods", None, b"app=web")], ["web"])
        self.assertEqual({status["pod"]: status["state"] for status in ask("list_pod_status", scheduler, None, None)},
                         {"default/web": "assumed", "default/late": "unschedulable"})
        self.assertIn("Too many pods", ask("explain", scheduler, b"late", 0)["message"])
        self.assertEqual([each["pod"] for each in ask("explain_manifests", scheduler, *sized(pod("new")), 0)], ["default/new"])
        metrics = ask("metrics", scheduler)
        self.assertEqual((metrics["pods"], metrics["openEffects"]), (2, 1))
        self.assertEqual(sum(metrics["commitLatency"]["buckets"]), metrics["commitLatency"]["count"])
        self.assertEqual([each["pod"] for each in ask("drain", scheduler, b"n1")["blocked"]], ["default/web"])
        self.assertEqual(ask("drain_with", scheduler, b"n1", None, FORCE),
                         {"evicting": ["default/web"], "blocked": [], "stranded": []})
        call("cordon", scheduler, b"n1", 0)
        self.assertFalse(ask("get", scheduler, b"Node", b"n1")["spec"]["unschedulable"])
        self.assertEqual(ask("check", scheduler), [])

    def test_a_provision_names_its_claim(self):
        storage = b"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: a.example}"
        claim = (b"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: disk,"
                 b" accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
        [effect] = step(self.open(manifests=[storage, claim]))
        self.assertEqual((effect["type"], effect["claim"], effect["pod"]), (PROVISION, b"default/data", b""))

    def test_a_deprovision_names_its_volume(self):
        wanted = b"accessModes: [ReadWriteOnce], storageClassName: disk"
        volume = (b"{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {%s, hostPath: {path: /a},"
                  b" capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: Delete}}" % wanted)
        claim = (b"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {%s, volumeName: disk,"
                 b" resources: {requests: {storage: 1Gi}}}}" % wanted)
        scheduler = self.open(flags=DEPROVISION_EFFECTS, manifests=[volume, claim])
        call("delete", scheduler, b"pvc", b"data")
        [effect] = step(scheduler)
        self.assertEqual((effect["type"], effect["volume"], effect["pod"]), (DEPROVISION, b"disk", b""))

    def test_a_visitor_evicts_unless_forced(self):
        self.close(self.open(manifests=[NODE, pod("web", nodeName="n1")]))
        visitor = self.open(host=b"visitor", flags=VISIT)
        self.assertEqual(ask("delete_with", visitor, b"pod", b"web", None, 0)["terminating"],
                         [{"kind": "Pod", "name": "default/web"}])
        self.assertEqual([effect["type"] for effect in step(visitor)], [EVICT])
        self.assertEqual(ask("delete_with", visitor, b"pod", b"web", None, FORCE)["deleted"], 1)

    def test_a_backup_without_secrets(self):
        scheduler = self.open(manifests=[NODE])
        options = ApplyOptions(sizeof(ApplyOptions), flags=KEEP_SECRETS)
        self.assertEqual(ask("apply_with", scheduler, *sized(SECRET), byref(options))["created"], 1)
        self.root /= "copy"
        self.root.mkdir()
        call("backup_with", scheduler, bytes(self.root / "state"), WITHOUT_SECRETS)
        self.assertEqual([item["kind"] for item in ask("list", self.open(READ_ONLY), None, None, None)], ["Node"])

    def test_upgrade(self):
        shutil.copytree(Path(__file__).resolve().parents[1] / "format/format-1/store", self.root / "state")
        scheduler = self.open(MUST_EXIST, host=b"visitor", flags=VISIT)
        self.assertTrue(ask("info", scheduler)["needsUpgrade"])
        self.assertEqual(ask("upgrade", scheduler)["invalid"], [])
        self.assertFalse(ask("info", scheduler)["needsUpgrade"])

    def test_options_take_effect(self):
        lines = []
        log = Log(lambda context, level, message: lines.append((context, level, message)))
        scheduler = self.open(flags=NO_ADMISSION, log=log, log_context=7, manifests=[NODE])
        call("apply", scheduler, *sized(pod("web", priorityClassName="unknown").decode().encode("utf-16")))
        call("apply", scheduler, *sized(SECRET))
        self.assertEqual(len(step(scheduler)), 1)
        [(context, level, message)] = lines
        self.assertEqual((context, level), (7, 1))
        self.assertIn(b"Secret", message)

    def test_codes(self):
        self.fails(NOT_FOUND, self.open, MUST_EXIST)
        self.fails(INVALID, self.open, configuration=b"kind: [")
        self.fails(INVALID, self.open, assumed_ttl_ms=-1)
        scheduler = self.open(manifests=[NODE, pod("web")])
        self.fails(LOCKED, self.open)
        self.fails(CONFLICT, call, "set_phase", scheduler, b"web", b"another-uid", 1, None)
        self.fails(UNSUITABLE, call, "delete", self.open(READ_ONLY), b"Node", b"n1")
        call("backup", scheduler, bytes(self.root / "backup"))
        self.fails(EXISTS, call, "backup", scheduler, bytes(self.root / "backup"))
        self.close(scheduler)
        next(self.root.glob("state/**/CURRENT")).unlink()
        self.fails(DAMAGED, self.open)
