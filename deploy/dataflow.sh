#!/usr/bin/env bash
# Usage: PROJECT=... REGION=... TEMP=gs://bucket/tmp IMAGE=REGISTRY/w2v:worker \
#        dataflow.sh INPUT_URL OUTPUT_URL [w2v flags and Beam options]
set -euo pipefail

exec w2v prepare "${1:?give an input URL}" -o "${2:?give an output URL}" --runner dataflow \
    --project="${PROJECT:?}" --region="${REGION:?}" --temp_location="${TEMP:?}" \
    --sdk_container_image="${IMAGE:?}" --machine_type=n2-standard-8 --max_num_workers=16 "${@:3}"
