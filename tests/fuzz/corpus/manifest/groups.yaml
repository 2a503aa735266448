{apiVersion: naglfar.pingcap.com/v1, kind: PodGroup, metadata: {name: line},
 spec: {minMember: 2, scheduleTimeout: 90s, subGroups: {left: {exclusive: true}}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: v},
 spec: {minMember: 2, minTaskMember: {ps: 1}, minResources: {cpu: 1}}}
---
{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {name: k},
 spec: {schedulingPolicy: {gang: {minCount: 2}}, schedulingConstraints: {topology: [{key: rack}]}}}
