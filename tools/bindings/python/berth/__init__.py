"""The Kubernetes scheduler as a library whose memory survives a power cut.

    with berth.open("state") as scheduler:
        scheduler.apply(manifests)
        for effect in scheduler.step().effects:
            ...
            scheduler.settle(effect.id)
"""

from .changes import Batch
from .errors import (ConflictError, DamagedError, Error, ExistsError, InternalError, InvalidError, LockedError,
                     NoSpaceError, NotFoundError, TooNewError, TooOldError, UnsuitableError)
from .plugins import Dependency, NodeView, Plugin, PodView, Rejection, Wait
from .scheduler import Scheduler
from .stores import library_version, open, repair, restore
from .values import (ANYONE, Change, ChangeList, CommitResult, Container, ContainerReport, Effect, File, Json,
                     Manifests, Mode, Mount, Outcome, Phase, PodStatus, RolloutStatus, RunnablePod, Step, StoreInfo,
                     Time)

__all__ = [
    "ANYONE", "Batch", "Change", "ChangeList", "CommitResult", "ConflictError", "Container", "ContainerReport",
    "DamagedError", "Dependency", "Effect", "Error", "ExistsError", "File", "InternalError", "InvalidError", "Json",
    "LockedError", "Manifests", "Mode", "Mount", "NoSpaceError", "NodeView", "NotFoundError", "Outcome", "Phase",
    "Plugin", "PodStatus", "PodView", "Rejection", "RolloutStatus", "RunnablePod", "Scheduler", "Step", "StoreInfo",
    "Time", "TooNewError", "TooOldError", "UnsuitableError", "Wait", "library_version", "open", "repair", "restore",
]
