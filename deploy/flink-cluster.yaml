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
            - name: FLINK_PROPERTIES
              value: |
                jobmanager.rpc.address: w2v-flink
                taskmanager.host: $(POD_IP)
                taskmanager.numberOfTaskSlots: 8
                taskmanager.memory.process.size: 8g
          resources:
            requests: {cpu: "1", memory: 8Gi}
        - name: workers
          image: REGISTRY/w2v:worker
          args: [--worker_pool]  # on port 50000
          envFrom:
            - secretRef: {name: w2v-storage}
          resources:
            requests: {cpu: "8", memory: 16Gi}
