#!/usr/bin/env bash
# Checks each file here with its own tool. `make check-deploy` installs the tools and runs this.
set -euo pipefail
cd "$(dirname "$0")"

hadolint Dockerfile
shellcheck ./*.sh ./*.sbatch
kubernetes-validate --strict ./*.yaml
systemd-analyze verify ./w2v-update.service ./w2v-update.timer
python airflow_dag.py
