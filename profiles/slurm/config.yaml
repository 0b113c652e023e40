# snakemake --profile slurm TARGET
executor: slurm
jobs: 50
retries: 2 # training goes on from its checkpoint
keep-going: true
latency-wait: 60
slurm-status-command: squeue # sacct sees no job end on a cluster without accounting

default-resources:
  mem_mb: 32000
  runtime: 1440 # minutes
  # slurm_partition: gpu
  # slurm_account: my-account
