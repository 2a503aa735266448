"""The inputs of the agreement comparison: a small cluster, and the pods that arrive on it."""
from __future__ import annotations

import random

from tools.compare import objects
from tools.compare.objects import HOSTNAME, PREFERRED, REQUIRED, ZONE, core_object, selector_of
from tools.control_plane.files import Json

# An API server without controllers cannot delete a namespace, so all clusters have the same ones.
NAMESPACES = [core_object("Namespace", {"name": name, "labels": {"team": name}}) for name in ("shop", "lab")]
ARRIVALS = 25
APPS = ("web", "cache", "db", "batch")
NODE_LABELS = {ZONE: ("east", "west", "north"), "disk": ("ssd", "hdd"), "generation": ("1", "2", "3")}
TOPOLOGY_KEYS = (HOSTNAME, ZONE, "disk")
TAINT_KEYS = ("dedicated", "spot")
IMAGE_MIB = {"small:1": 40, "medium:1": 300, "large:1": 900}
GPU = "example.com/gpu"
# Above every resident's. Arrivals have no start time, so kube-scheduler would choose among them as victims at random.
ARRIVAL_PRIORITY = 100


class RandomCluster:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        nodes = [self.node(f"node-{i}") for i in range(self.random.randint(3, 12))]
        self.configuration = {"profiles": [{
            "schedulerName": "default-scheduler",
            # berth has no such plugin. Even for a pod without claims, it adds words to the message of a failure.
            "plugins": {"multiPoint": {"disabled": [{"name": "DynamicResources"}]}},
            "pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": self.scoring_strategy()}}]}]}
        self.fixtures = nodes + [self.service(app) for app in APPS if self.chance(0.3)]
        self.residents = [self.resident(i, self.random.choice(nodes)) for i in range(2 * len(nodes))]
        self.arrivals = [self.arrival(i) for i in range(ARRIVALS)]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def one_or_two(self) -> range:
        return range(self.random.randint(1, 2))

    def namespace(self) -> str:
        return str(self.random.choices(NAMESPACES, weights=(3, 1))[0]["metadata"]["name"])

    def scoring_strategy(self) -> Json:
        strategy: Json = {
            "type": self.random.choice(("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")),
            "resources": [{"name": name, "weight": self.random.randint(1, 3)} for name in ("cpu", "memory", GPU)]}
        if strategy["type"] == "RequestedToCapacityRatio":
            strategy["requestedToCapacityRatio"] = {
                "shape": [{"utilization": used, "score": self.random.randint(0, 10)} for used in (0, 60, 100)]}
        return strategy if self.chance(0.5) else {"type": "LeastAllocated"}

    def node(self, name: str) -> Json:
        labels = {key: self.random.choice(values) for key, values in NODE_LABELS.items() if self.chance(0.9)}
        allocatable = {"cpu": str(self.random.choice((2, 4, 8))), "memory": f"{self.random.choice((4, 8, 16))}Gi",
                       "pods": str(self.random.choice((5, 110, 110)))}
        if self.chance(0.4):
            allocatable[GPU] = str(self.random.randint(1, 4))
        node = objects.node(name, labels, allocatable)
        node["spec"] = {"unschedulable": self.chance(0.05), "taints": [
            {"key": key, "value": "yes", "effect": self.random.choice(("NoSchedule", "PreferNoSchedule"))}
            for key in TAINT_KEYS if self.chance(0.15)]}
        node["status"]["images"] = [{"names": [image], "sizeBytes": mib << 20}
                                    for image, mib in IMAGE_MIB.items() if self.chance(0.3)]
        return node

    def service(self, app: str) -> Json:
        """Its pods are spread by default."""
        return core_object("Service", {"name": app, "namespace": self.namespace()},
                           spec={"clusterIP": "None", "selector": {"app": app}})

    def container(self, name: str) -> Json:
        requests = {resource: amount for resource, amount in (
            ("cpu", f"{self.random.randint(1, 30) * 50}m"), ("memory", f"{self.random.randint(1, 40) * 64}Mi"))
            if self.chance(0.85)}
        limits = {GPU: "1"} if self.chance(0.08) else {}
        return {"name": name, "image": self.random.choice(list(IMAGE_MIB)),
                "resources": {"requests": requests, "limits": limits}}

    def node_term(self) -> Json:
        key = self.random.choice(list(NODE_LABELS))
        operator = self.random.choice(("In", "NotIn", "Exists") + (("Gt", "Lt") if key == "generation" else ()))
        values = [] if operator == "Exists" else [self.random.choice(NODE_LABELS[key])]
        return {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}

    def pod_term(self) -> Json:
        term: Json = {"topologyKey": self.random.choice(TOPOLOGY_KEYS),
                      "labelSelector": selector_of(self.random.choice(APPS))}
        if self.chance(0.2):
            term["namespaces"] = [self.namespace()]
        if self.chance(0.2):
            term["namespaceSelector"] = {"matchLabels": {"team": self.namespace()}}
        return term

    def affinity(self) -> Json:
        rules: Json = {"nodeAffinity": {}, "podAffinity": {}, "podAntiAffinity": {}}
        if self.chance(0.2):
            rules["nodeAffinity"][REQUIRED] = {"nodeSelectorTerms": [self.node_term() for _ in self.one_or_two()]}
        if self.chance(0.3):
            rules["nodeAffinity"][PREFERRED] = [
                {"weight": self.random.randint(1, 100), "preference": self.node_term()} for _ in self.one_or_two()]
        for kind in "podAffinity", "podAntiAffinity":
            if self.chance(0.1):
                rules[kind][REQUIRED] = [self.pod_term()]
            if self.chance(0.2):
                rules[kind][PREFERRED] = [
                    {"weight": self.random.randint(1, 100), "podAffinityTerm": self.pod_term()} for _ in self.one_or_two()]
        return {kind: terms for kind, terms in rules.items() if terms}

    def spread_constraint(self, app: str, key: str) -> Json:
        constraint = {"topologyKey": key, "labelSelector": selector_of(app), "maxSkew": self.random.randint(1, 2),
                      "whenUnsatisfiable": self.random.choice(("DoNotSchedule", "ScheduleAnyway"))}
        for policy in "nodeAffinityPolicy", "nodeTaintsPolicy":
            if self.chance(0.3):
                constraint[policy] = self.random.choice(("Honor", "Ignore"))
        if constraint["whenUnsatisfiable"] == "DoNotSchedule" and self.chance(0.2):
            constraint["minDomains"] = self.random.randint(2, 4)
        return constraint

    def pod(self, name: str) -> Json:
        spec = {"containers": [self.container(f"main-{i}") for i in self.one_or_two()], "affinity": self.affinity()}
        return objects.pod(name, self.random.choice(APPS), spec, self.namespace())

    def resident(self, index: int, node: Json) -> Json:
        pod = self.pod(f"resident-{index}")
        pod["spec"].update(nodeName=node["metadata"]["name"], priority=self.random.randrange(0, ARRIVAL_PRIORITY, 25))
        # No two start together, so that one choice of victims is the best.
        pod["status"] = {"phase": "Running", "startTime": f"2025-01-01T00:{index:02}:00Z"}
        return pod

    def arrival(self, index: int) -> Json:
        pod = self.pod(f"pod-{index}")
        spec, app = pod["spec"], pod["metadata"]["labels"]["app"]
        spec.update(priority=ARRIVAL_PRIORITY, preemptionPolicy="Never" if self.chance(0.5) else "PreemptLowerPriority",
                    tolerations=[{"key": key, "operator": "Exists"} for key in TAINT_KEYS if self.chance(0.4)],
                    topologySpreadConstraints=[self.spread_constraint(app, key)
                                               for key in TOPOLOGY_KEYS if self.chance(0.15)])
        if self.chance(0.1):
            spec["nodeSelector"] = {"disk": self.random.choice(NODE_LABELS["disk"])}
        if self.chance(0.2):
            sidecar = {"restartPolicy": "Always"} if self.chance(0.5) else {}
            spec["initContainers"] = [{**self.container("setup"), **sidecar}]
        if self.chance(0.25):
            spec["containers"][0]["ports"] = [
                {"containerPort": port, "hostPort": port, "protocol": self.random.choice(("TCP", "TCP", "UDP")),
                 "hostIP": self.random.choice(("0.0.0.0", "192.0.2.1", "192.0.2.2"))}
                for port in self.random.sample((53, 80, 443), 2)]
        return pod
