"""Custom resources and device claims, for the tests against a real API server."""
from __future__ import annotations

from harness import pod
from tools.control_plane.files import Json

GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
DEVICES = "resource.k8s.io/v1"
DRIVER = "gpu.example.com"
ONE_DEVICE = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}}
DEVICE_CLASS = {"apiVersion": DEVICES, "kind": "DeviceClass", "metadata": {"name": "gpu"}, "spec": {}}


def definition(group: str, version: str, kind: str = "PodGroup", scope: str = "Namespaced") -> Json:
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural = kind.lower() + "s"
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
                     "versions": [{"name": version, "served": True, "storage": True, "schema": anything,
                                   "subresources": {"status": {}}}]}}


def gang(name: str, size: int, **spec: object) -> list[Json]:
    return [{"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "metadata": {"name": name},
             "spec": {"minMember": size}},
            *(pod(f"{name}-{i}", labels={GROUP_LABEL: name}, **spec) for i in range(size))]


def deployment(name: str, replicas: int, cpu: str = "1", **spec: object) -> Json:
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, cpu, **spec)["spec"]}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name},
            "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}}


def devices_of(host: str, count: int) -> Json:
    return {"apiVersion": DEVICES, "kind": "ResourceSlice", "metadata": {"name": host},
            "spec": {"driver": DRIVER, "nodeName": host, "pool": {"name": host, "generation": 1, "resourceSliceCount": 1},
                     "devices": [{"name": f"gpu-{i}"} for i in range(count)]}}
