#!/usr/bin/env bash
# Usage: sbatch train.sbatch DIR, where DIR is prepared and every node can reach it.
# A job that is preempted and requeued, or submitted again, resumes from the last checkpoint.
#SBATCH --job-name=w2v-train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=32
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue
set -euo pipefail

leader=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    torchrun --nnodes="$SLURM_NNODES" --nproc-per-node=gpu --rdzv-backend=c10d \
    --rdzv-endpoint="$leader:29500" --rdzv-id="$SLURM_JOB_ID" --no-python \
    w2v train "${1:?give a prepared folder}" --device cuda --records live
