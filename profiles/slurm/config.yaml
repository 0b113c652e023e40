# snakemake --profile slurm TARGET. docs/cluster.md explains it.

# Your cluster. Each job's memory and time follow from its size, up to the limits here.
default-resources:
  # slurm_account: my-account
  # slurm_partition: cpu
  # gpu_partition: gpu # for the jobs that need a GPU, if not slurm_partition
  # gpu_type: a100
  # gpu_gb: 40 # their memory
  # large_gpu_type: a100-80 # for the few jobs that need more; or large_gpu_partition
  gpu_policy: required # a job that finds no GPU: fails. Or optional: uses CPUs. Or never: asks for none
  max_runtime: 1440 # minutes
  max_mem_mb: 128000
  # For any rule that does not state its needs:
  mem_mb: 32000
  runtime: 1440

executor: slurm
jobs: 50 # in the queue at one time
local-cores: 2 # for downloads, scores and drawing on the submitting host
retries: 4 # each with more memory and time; training goes on from its checkpoint
keep-going: true
latency-wait: 60
