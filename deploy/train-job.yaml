# Trains a prepared folder on 2 nodes of 8 GPUs. Restarted ranks resume from the last checkpoint.
# Ranks do not authenticate each other, so a policy admits only the job's own pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: w2v-train}
spec:
  podSelector:
    matchLabels: {job-name: w2v-train}
  ingress:
    - from:
        - podSelector:
            matchLabels: {job-name: w2v-train}
---
apiVersion: v1
kind: Service
metadata: {name: w2v-train}
spec:
  clusterIP: None  # gives each pod a name, such as w2v-train-0.w2v-train
  publishNotReadyAddresses: true
  selector: {job-name: w2v-train}
---
apiVersion: batch/v1
kind: Job
metadata: {name: w2v-train}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 10
  template:
    metadata:
      labels: {app: w2v}
    spec:
      subdomain: w2v-train
      restartPolicy: Never
      terminationGracePeriodSeconds: 120  # SIGTERM asks for a checkpoint
      containers:
        - name: train
          image: REGISTRY/w2v:trainer
          command: [
            torchrun, --nnodes=2, --nproc-per-node=8, --node-rank=$(JOB_COMPLETION_INDEX),
            --master-addr=w2v-train-0.w2v-train, --master-port=29500, --no-python,
            w2v, train, "s3://BUCKET/run", --device, cuda, --records, live
          ]
          env:
            # Or torchrun would kill its ranks after 30 seconds of the grace period.
            - {name: TORCH_ELASTIC_SHUTDOWN_TIMEOUT, value: "110"}
          envFrom:
            - secretRef: {name: w2v-storage}
          resources:
            limits: {nvidia.com/gpu: "8"}
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: shm  # NCCL needs more than a container's 64 MB
          emptyDir: {medium: Memory}
