#!/bin/sh
# For slurm.conf's Prolog or HealthCheckProgram. Drains the node only for an observed node fault,
# not for a suspected fault, an error in the job, or exit codes 2 and 3.
PATH=/usr/local/bin:/usr/bin:/bin:$PATH
drain_rules='driver-missing|driver-version-mismatch|driver-unresponsive|uvm-unavailable|fabric-manager-down|gpu-hardware-fault'

# Unset the job's variables. Slurm's default prolog timeout is ten seconds.
report=$(env -u CUDA_VISIBLE_DEVICES -u SLURM_JOB_ID cuvet check --machine-only --timeout 8)
[ $? -eq 1 ] || exit 0
# A suspected fault has "(suspected)" before the colon.
finding=$(printf '%s\n' "$report" | grep -E -m 1 "^error\[($drain_rules)\]:") || exit 0

# Slurm ignores a health check's exit code and discards a prolog's output.
scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="cuvet: $finding"
exit 1
