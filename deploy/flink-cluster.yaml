# A Flink session cluster. Each task manager has a pool of Python workers beside it.
# Neither Flink nor the pool authenticates callers, so a policy admits only w2v's own pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: w2v-flink}
spec:
  podSelector:
    matchLabels: {app: w2v-flink}
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: app, operator: In, values: [w2v-flink, w2v]}]
---
apiVersion: v1
kind: Service
metadata: {name: w2v-flink}
spec:
  selector: {app: w2v-flink, role: job-manager}
  ports:
    - {name: rpc, port: 6123}
    - {name: blob, port: 6124}
    - {name: rest, port: 8081}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: w2v-flink-job-manager}
spec:
  selector:
    matchLabels: {app: w2v-flink, role: job-manager}
  template:
    metadata:
      labels: {app: w2v-flink, role: job-manager}
    spec:
      containers:
        - name: flink
          image: flink:2.0-java17
          args: [jobmanager]
          env:
            - name: FLINK_PROPERTIES
              value: |
                jobmanager.rpc.address: w2v-flink
                jobmanager.memory.process.size: 4g
                jobmanager.memory.jvm-metaspace.size: 1g
                state.backend.type: rocksdb
                blob.server.port: 6124
          resources:
            requests: {cpu: "1", memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: w2v-flink-task-manager}
spec:
  replicas: 4
  selector:
    matchLabels: {app: w2v-flink, role: task-manager}
  template:
    metadata:
      labels: {app: w2v-flink, role: task-manager}
    spec:
      containers:
        - name: flink
          image: flink:2.0-java17
          args: [taskmanager]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            # Of the 16 GiB, nearly 7 are left as heap. Managed memory is RocksDB's, off-heap memory
            # is for Beam's gRPC, and metaspace holds Beam's classes, which each job loads anew.
            # Network memory must grow with `replicas`: docs/clusters.md has the rule.
            - name: FLINK_PROPERTIES
              value: |
                jobmanager.rpc.address: w2v-flink
                taskmanager.host: $(POD_IP)
                taskmanager.numberOfTaskSlots: 8
                taskmanager.memory.process.size: 16g
                taskmanager.memory.managed.size: 4g
                taskmanager.memory.task.off-heap.size: 1g
                taskmanager.memory.jvm-metaspace.size: 1g
                taskmanager.memory.network.min: 2g
                taskmanager.memory.network.max: 2g
                state.backend.type: rocksdb
                io.tmp.dirs: /shuffle
          resources:
            requests: {cpu: "2", memory: 16Gi, ephemeral-storage: 100Gi}
          volumeMounts:
            - {name: shuffle, mountPath: /shuffle}
        - name: workers
          image: REGISTRY/w2v:worker
          args: [--worker_pool]  # on port 50000
          envFrom:  # only Python reads and writes the bucket, so Flink needs no credentials
            - secretRef: {name: w2v-storage}
          resources:
            requests: {cpu: "8", memory: 16Gi}
      volumes:
        - name: shuffle  # on the node's own disk, best an SSD; enough for 100 GB of text in all
          emptyDir: {}
