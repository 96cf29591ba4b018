# Takes in each day's new files, and publishes a release.
apiVersion: batch/v1
kind: CronJob
metadata: {name: w2v-update}
spec:
  schedule: "0 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2  # a retry does only what is left
      template:
        metadata:
          labels: {app: w2v}
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 120  # SIGTERM asks for a checkpoint
          containers:
            - name: update
              image: REGISTRY/w2v:trainer
              command: [w2v, update, "s3://BUCKET/corpus", -o, "s3://BUCKET/vectors", --workers, "8"]
              envFrom:
                - secretRef: {name: w2v-storage}
              resources:
                requests: {cpu: "8", memory: 16Gi}
