#!/usr/bin/env bash
# Usage: flink.sh INPUT_URL OUTPUT_URL [w2v flags and Beam options]
# Prepares a corpus on the cluster of flink-cluster.yaml, from a pod labelled app=w2v.
# w2v fits the job to the cluster, and keeps its shuffles on the task managers' disks.
set -euo pipefail

exec w2v prepare "${1:?give an input URL}" -o "${2:?give an output URL}" --runner flink \
    --flink_master="${FLINK_MASTER:-w2v-flink:8081}" \
    --environment_type=EXTERNAL --environment_config=localhost:50000 "${@:3}"
