apiVersion: v1
kind: Pod
metadata: {generateName: gate-}
spec:
  containers: [{name: c, image: i}]
  tolerations: [{key: edge, operator: Exists, effect: NoSchedule}]
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: site, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [v]}
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 5, preference: {matchExpressions: [{key: cores, operator: Gt, values: ["2"]}]}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: site, namespaceSelector: {}}]
