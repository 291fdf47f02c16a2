# A sweep's jobs side by side on this machine. Needs the joblib extra.
defaults:
  - joblib

# One job for each core, on one thread each, or two jobs if they use a GPU. Lower it if memory is short.
n_jobs: ${parallel_jobs:${device}}
