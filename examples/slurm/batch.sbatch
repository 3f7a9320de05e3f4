#!/usr/bin/env bash
# One shard of a batch for each element of the array. docs/cluster.md explains it.
#
#   sbatch --array=0-7 batch.sbatch tasks.jsonl --timeout 20m
#
#SBATCH --job-name=windlass
#SBATCH --array=0-3
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --output=windlass-%A_%a.log
# An element whose node fails starts again on another, and does only what is unfinished.
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# With any other array, some tasks would belong to no element.
if ((SLURM_ARRAY_TASK_MAX + 1 != SLURM_ARRAY_TASK_COUNT)); then
  echo "error: the array has gaps or does not start at 0. Submit all of it, as --array=0-N" >&2
  exit 2
fi

exec windlass batch --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" --jobs "$SLURM_CPUS_PER_TASK" "$@"
