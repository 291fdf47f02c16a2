# A sweep as a Slurm job array. Needs the slurm extra.
defaults:
  - submitit_slurm

partition: null  # the cluster's default
timeout_min: 60
cpus_per_task: 4
mem_gb: 16
gpus_per_node: 1  # null for none
array_parallelism: 32
