# The rules ask for threads, memory and time themselves. To add your site's names:
#   --default-resources slurm_partition=NAME slurm_account=NAME
executor: slurm
jobs: 100
retries: 2 # each with twice the memory and time
slurm-pass-command-as-script: true # one shell fewer for odd paths to pass through
latency-wait: 60 # for a shared file system to show a job's output
