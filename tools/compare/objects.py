"""Makes Kubernetes objects, and says where an API server keeps them."""
from __future__ import annotations

import json
from collections.abc import Iterable

from tools.control_plane.files import Json

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def core_object(kind: str, metadata: Json, **fields: Json) -> Json:
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}


def node(name: str, labels: dict[str, str], allocatable: dict[str, str]) -> Json:
    return core_object("Node", {"name": name, "labels": {HOSTNAME: name, **labels}}, spec={},
                       status={"capacity": allocatable, "allocatable": allocatable})


def pod(name: str, app: str, spec: Json, namespace: str = "default") -> Json:
    return core_object("Pod", {"name": name, "namespace": namespace, "labels": {"app": app}}, spec=spec)


def selector_of(app: str) -> Json:
    return {"matchLabels": {"app": app}}


def full_name(a_pod: Json) -> str:
    return f"{a_pod['metadata']['namespace']}/{a_pod['metadata']['name']}"


def as_list(objects: Iterable[Json]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})


def collection_of(an_object: Json) -> str:
    """Right for the core kinds whose plural adds an s."""
    namespace = an_object["metadata"].get("namespace")
    return f"/api/v1/{f'namespaces/{namespace}/' if namespace else ''}{an_object['kind'].lower()}s"


def path_of(an_object: Json) -> str:
    return f"{collection_of(an_object)}/{an_object['metadata']['name']}"
