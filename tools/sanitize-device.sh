#!/bin/sh
# Runs the installed package's suite on the GPU under compute-sanitizer, and fails on any report.
#
#   tools/sanitize-device.sh memcheck|racecheck [NAME...]   as in tools/test-files.sh
#   tools/sanitize-device.sh memcheck gpu-agreement         a short run that launches every kernel
#
# Child processes and CUDA's error codes are not watched, because tests provoke faults there.
# One file runs at a time: watched processes that share a GPU slow each other many times over.
set -eu
export WRAPPER="compute-sanitizer --tool $1 --error-exitcode 1 --report-api-errors no \
  --target-processes application-only --require-cuda-init no --launch-timeout 0"
if [ "$1" = racecheck ]; then # it watches shared memory, which these slow kernels do not use
  WRAPPER="$WRAPPER --kernel-name-exclude kns=TileKernel"
fi
shift
JOBS=1 GPUBAYES_DEVICE=gpu GPUBAYES_TEST_ONLY=gpu "$(dirname "$0")/test-files.sh" "$@"
