#!/bin/bash
# Installs a revision and the working tree from nothing, and prints the seconds of each.
#
#   bench/install-time.sh REVISION
#
# Both use R's own compiler flags, and so no compiler cache. They run one after the other, with
# MAKEFLAGS and configure's variables, such as GPUBAYES_CUDA, as you have set them.
set -euo pipefail
cd "$(dirname "$0")/.."
revision=${1:?name the revision to compare with}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work"/{revision,tree,library}
git archive "$revision" | tar -C "$work/revision" -xf -
git ls-files --cached --others --exclude-standard |
  tar -cf - --ignore-failed-read -T - | tar -C "$work/tree" -xf -

export R_MAKEVARS_USER=/dev/null CCACHE_DISABLE=1 LC_NUMERIC=C
unset GPUBAYES_BUILD
TIMEFORMAT='%U %S %R'
for source in revision tree; do
  { time R CMD INSTALL -l "$work/library" "$work/$source" >"$work/log" 2>&1; } 2>>"$work/times" || {
    tail -n 30 "$work/log" >&2
    exit 1
  }
done

grep '^gpubayes: ' "$work/log"
awk -v revision="$revision" '
  BEGIN { printf "%-14s %8s %8s\n", "", "CPU s", "wall s" }
  { cpu[NR] = $1 + $2; printf "%-14s %8.0f %8.0f\n", NR == 1 ? revision : "working tree", cpu[NR], $3 }
  END { printf "The working tree takes %.1f%% of the CPU time.\n", 100 * cpu[2] / cpu[1] }' "$work/times"
