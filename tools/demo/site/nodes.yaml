# A ferry terminal: a rugged box at the gate, a GPU box on the quay, and a server with a disk in the office.
apiVersion: v1
kind: Node
metadata:
  name: gate
  labels: {kubernetes.io/hostname: gate, kubernetes.io/arch: arm64, terminal.example/barrier: "true"}
status:
  capacity: {cpu: "2", memory: 2Gi, pods: "16"}
---
apiVersion: v1
kind: Node
metadata:
  name: quay
  labels: {kubernetes.io/hostname: quay, kubernetes.io/arch: arm64}
spec:
  taints:
    - {key: terminal.example/gpu, effect: NoSchedule}
status:
  capacity: {cpu: "6", memory: 8Gi, pods: "32", nvidia.com/gpu: "2"}
---
apiVersion: v1
kind: Node
metadata:
  name: office
  labels: {kubernetes.io/hostname: office, kubernetes.io/arch: amd64}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "64"}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local-disk}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: office-ssd}
spec:
  storageClassName: local-disk
  capacity: {storage: 200Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /mnt/ssd}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: kubernetes.io/hostname, operator: In, values: [office]}
