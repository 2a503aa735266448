"""What calls take and give. An answer is the library's JSON, to which later releases may add members."""

import enum
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NotRequired, Required, TypedDict

Json = dict[str, Any]
# YAML or JSON text, one object, or several.
Manifests = str | bytes | Mapping[str, Any] | Iterable[Mapping[str, Any]]
Validation = Literal["strict", "warn", "trusted"]

# As `by`, lifts a cordon or taint whoever has set it.
ANYONE = "*"


class Mode(enum.IntEnum):
    MUST_EXIST = 0
    CREATE_IF_MISSING = 1
    READ_ONLY = 2
    IN_MEMORY = 3


class Outcome(enum.IntEnum):
    DONE = 1
    REFUSED = 2
    SENT = 3


class Phase(enum.IntEnum):
    RUNNING = 1
    SUCCEEDED = 2
    FAILED = 3


class Time(NamedTuple):
    """As time.time_ns and time.monotonic_ns give it."""
    wall_ns: int
    monotonic_ns: int


@dataclass(frozen=True, slots=True)
class ContainerReport:
    name: str
    restarts: int = 0
    # Set if it has ended, and is not running again.
    exit_code: int | None = None
    # If it is running again: how its last run ended.
    last_exit_code: int = 0
    reason: str = ""


class Effect(NamedTuple):
    """A decision for the host to carry out. What does not apply is empty."""
    id: int
    type: Literal["bind", "evict", "provision", "deprovision", "resize"]
    # "namespace/name"
    pod: str
    uid: str
    node: str
    # It was open when the store was opened, so the host may have done it.
    repeat: bool
    # A node that has seen a higher one should refuse this effect.
    epoch: int
    # All of it, with its group, volumes, devices, claim and reason, as `berth effects -o json` has it.
    details: Json
    # For a preempted pod, the one for which the room is made.
    preemptor: str
    # For a bind, the "name", "uid" and "allocation" of each of the pod's ResourceClaims.
    resource_claims: list[Json]


class Step(NamedTuple):
    effects: list[Effect]
    # Step again after this many seconds. None: only after a change.
    again_in: float | None
    # In a dry run, the plugins and extenders whose actions were left out.
    not_called: list[str]


class Reference(TypedDict):
    kind: str
    name: str


class CommitResult(TypedDict):
    created: int
    updated: int
    unchanged: int
    deleted: int
    uninterpreted: int
    alreadyClosed: list[int]
    warnings: list[str]
    terminating: list[Reference]
    pruned: list[Reference]
    stale: list[str]


class PodStatus(TypedDict):
    pod: str
    uid: str
    state: Literal["active", "backoff", "unschedulable", "gated", "waiting at permit", "assumed", "bound",
                   "terminating", "succeeded", "failed"]
    node: str
    nominatedNode: str
    priority: int
    group: str
    attempts: int
    message: str
    lastRefusal: str
    reason: str
    lost: bool
    containers: int
    ready: bool
    restarts: int


class File(TypedDict):
    path: str
    mode: int
    content: NotRequired[str]
    contentBase64: NotRequired[str]


class Mount(TypedDict, total=False):
    path: Required[str]
    readOnly: Required[bool]
    volume: Required[str]
    type: Required[str]
    source: str
    subPath: str
    device: bool
    claim: str
    persistentVolume: str
    volumeSource: Json
    files: list[File]


class Container(TypedDict):
    name: str
    image: str
    argv: list[str]
    usesEntrypoint: bool
    workingDir: str
    restartPolicy: Literal["Always", "OnFailure", "Never"]
    env: dict[str, str]
    mounts: list[Mount]


class RunnablePod(TypedDict):
    pod: str
    uid: str
    node: str
    hostname: str
    terminationGracePeriodSeconds: int
    initContainers: list[Container]
    containers: list[Container]


class Change(TypedDict):
    commit: int
    kind: str
    namespace: str
    name: str
    change: Literal["added", "modified", "deleted"]


class ChangeList(TypedDict):
    commit: int
    changes: list[Change]


class RolloutStatus(TypedDict):
    complete: bool
    deadlineExceeded: bool
    message: str


class StoreInfo(TypedDict):
    host: str
    formatVersion: int
    epoch: int
    commitNumber: int
    paused: bool
    needsUpgrade: bool
    dryRun: bool
