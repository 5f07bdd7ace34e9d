#!/bin/sh
# Runs each test file in its own process, JOBS at a time, and prints a line for each that passes.
# The last line counts the expectations that passed and the files that failed. If there is no GPU,
# the line before it says why.
#
#   tools/test-files.sh [NAME...]   NAME is that in test-NAME.R. By default, all
#
# R's own binary is run under the command in WRAPPER, if there is one.
set -eu
cd "$(dirname "$0")/.."
export OMP_NUM_THREADS="${OMP_NUM_THREADS:-2}" OMP_WAIT_POLICY=passive # the processes share cores
[ $# -gt 0 ] || set -- $(ls tests/testthat | sed -n 's/^test-\(.*\)\.R$/\1/p')
no_gpu=$(Rscript -e 'cat(na.omit(gpubayes::gpu_info()$reason))')
# Processes that share a GPU take turns on it, and are slower together than one after another.
[ -n "$no_gpu" ] || : "${JOBS:=1}"
: "${JOBS:=$(getconf _NPROCESSORS_ONLN)}"
log=$(mktemp)
trap 'rm -f "$log"' EXIT
printf '%s\n' "$@" | xargs -P "$JOBS" -n 1 sh -c '
  began=$(date +%s)
  if output=$(R CMD ${WRAPPER:-env} "$(R RHOME)/bin/exec/R" -s -f tools/test.R --args "^$0\$" 2>&1) &&
    echo "$output" | grep -qE " passed, 0 failed| cut short, " && # a wrapper may hide the exit status
    ! echo "$output" | grep -q "SUMMARY: [1-9]"
  then
    echo "$0, $(($(date +%s) - began)) s:" $(echo "$output" | grep -E " passed, | cut short, |SUMMARY")
  else
    printf "%s FAILED\n%s\n" "$0" "$output"
  fi' | tee "$log"
[ -z "$no_gpu" ] || echo "The GPU back end was skipped, because $no_gpu."
# A file that printed no line of its own, as after a crash, has failed too.
awk -v files=$# '/^[a-z0-9-]+, [0-9]+ s: / { finished++; if ($5 == "passed,") passed += $4 }
  END { print passed + 0, "passed,", files - finished, "failed"; exit files != finished }' "$log"
