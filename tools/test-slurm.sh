#!/bin/sh
# Starts a Slurm of one node from Debian's packages, and runs the set-ups of docs/runs.md on it. Its
# files, key and ports are its own, so it leaves any real cluster alone. It needs gpubayes installed.
set -eu
cd "$(dirname "$0")/.."
. tools/apt.sh
PATH=$PATH:/usr/sbin
command -v slurmctld >/dev/null || apt_install slurmctld slurmd slurm-client munge
tools/setup.sh callr future.batchtools testthat withr

work=$(mktemp -d)
chmod 755 "$work"
export SLURM_CONF="$work/slurm.conf"

# The node claims more than it has, and its GPUs are empty files, so that the documented template runs.
touch "$work/gpu0" "$work/gpu1"
echo "Name=gpu File=$work/gpu[0-1]" >"$work/gres.conf"
node=$(hostname -s)
cat >"$SLURM_CONF" <<CONF
ClusterName=gpubayes
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
GresTypes=gpu
NodeName=$node NodeAddr=127.0.0.1 CPUs=8 RealMemory=128000 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
CONF

# This cancels all the user's jobs, so it must not run before the file above names the cluster.
daemons=
stop() {
  timeout 20 sh -c 'scancel --me; while squeue --noheader | grep -q .; do sleep 1; done' || true
  kill $daemons 2>/dev/null || true
  wait
  rm -rf "$work"
}
trap stop EXIT
trap 'exit 1' INT TERM

start() {
  "$@" >"$work/$1.log" 2>&1 &
  daemons="$daemons $!"
}
mungekey --keyfile="$work/munge.key"
start munged --foreground --force --key-file="$work/munge.key" --socket="$work/munge.socket" \
  --pid-file="$work/munge.pid" --seed-file="$work/munge.seed"
start slurmctld -D
start slurmd -D
timeout 60 sh -c 'until [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; do sleep 1; done' || {
  tail "$work"/*.log >&2
  echo "Slurm did not start." >&2
  exit 1
}

Rscript -e 'testthat::test_file("tools/slurm-tests.R", reporter = "summary", stop_on_failure = TRUE)'
