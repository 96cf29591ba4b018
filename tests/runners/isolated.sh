#!/usr/bin/env bash
# Runs a command in a network that has only loopback. Beam's Java servers listen on every
# interface with no authentication, whatever host they are given.
set -euo pipefail

if unshare --map-root-user --net ip link set lo up 2>/dev/null; then
    exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
fi
echo "warning: no network namespace, so other machines may reach Beam's job server" >&2
exec "$@"
