# snakemake --profile workflow/profiles/slurm
# Each rule asks for its own cores, memory and time. A retry doubles the memory.
executor: slurm
jobs: 100
retries: 2
latency-wait: 60
keep-going: true
rerun-incomplete: true

# Name these if your cluster has no defaults:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
