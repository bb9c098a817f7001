#!/bin/bash
#SBATCH --gres=gpu:1

# Run after any `module load` or `source activate`. Exit code 1 means the job would fail here.
cuvet check >&2
if [ $? -eq 1 ]; then
  echo "not started on $SLURMD_NODENAME" >&2
  exit 1
fi

exec "$@" # the job's own commands
