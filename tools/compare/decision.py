"""What a scheduler made of one pod, and whether two schedulers agree."""
from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Decision:
    node: str | None = None
    # For each feasible node, the weighted score of each plugin.
    scores: dict[str, dict[str, int]] = field(default_factory=dict)
    # These three are for a pod that fits nowhere.
    message: str | None = None
    nominated_node: str | None = None
    victims: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> str:
        return "placed" if self.node else "preempting" if self.nominated_node else "unschedulable"


def difference(ours: Decision, theirs: Decision) -> str | None:
    """The first thing in which berth's decision differs from kube-scheduler's."""
    facts: list[tuple[str, object, object]] = [
        ("feasible nodes", sorted(ours.scores), sorted(theirs.scores)),
        ("nominated node", ours.nominated_node, theirs.nominated_node),
        ("victims", ours.victims, theirs.victims),
        ("message", ours.message, theirs.message)]
    # kube-scheduler does not score a lone feasible node. A plugin that it skips counts as 0.
    if len(theirs.scores) > 1:
        for node, their_scores in sorted(theirs.scores.items()):
            our_scores = ours.scores.get(node, {})
            facts += [(f"{plugin}'s score for {node}", our_scores.get(plugin, 0), their_scores.get(plugin, 0))
                      for plugin in sorted({*our_scores, *their_scores})]
    for what, our_value, their_value in facts:
        if our_value != their_value:
            return f"{what}: berth has {our_value!r}, and kube-scheduler {their_value!r}"

    # kube-scheduler breaks a tie at random, so any node with the best total will do.
    totals = {node: sum(scores.values()) for node, scores in theirs.scores.items()}
    best = sorted(node for node, total in totals.items() if total == max(totals.values()))
    if best and ours.node not in best:
        return f"node: berth chose {ours.node}, and the best are {best}"
    return None
