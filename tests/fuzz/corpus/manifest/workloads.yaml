items:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec:
    selector: {matchExpressions: [{key: app, operator: In, values: [db]}]}
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
    template: &pod {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: i}]}}
    volumeClaimTemplates:
    - {metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1G}}}}
- metadata: {name: old}
  spec: {replicas: 2, template: *pod}
apiVersion: v1
kind: ReplicationControllerList
