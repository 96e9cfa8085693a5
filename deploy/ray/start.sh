#!/bin/sh
# `ray start`, with nothing reported to Ray's makers: sh deploy/ray/start.sh --head
set -eu

export RAY_USAGE_STATS_ENABLED=0
# With its reports off, Ray still sends one to say so, unless it has no address for it.
export RAY_USAGE_STATS_REPORT_URL=none
# Without this file, Ray asks the metadata services of three clouds where it runs.
[ -e "$HOME/ray_bootstrap_config.yaml" ] || echo '{}' >"$HOME/ray_bootstrap_config.yaml"

exec ray start "$@"
