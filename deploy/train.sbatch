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

# Or torchrun would kill its ranks after 30 of those 120 seconds. It needs torch 2.12 or later.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=110
leader=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    torchrun --nnodes="$SLURM_NNODES" --nproc-per-node=gpu --rdzv-backend=c10d \
    --rdzv-endpoint="$leader:29500" --rdzv-id="$SLURM_JOB_ID" --no-python \
    w2v train "${1:?give a prepared folder}" --device cuda --records live
