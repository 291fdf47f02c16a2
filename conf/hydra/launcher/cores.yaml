# A sweep's jobs side by side on this machine. Needs the joblib extra.
defaults:
  - joblib

n_jobs: -1  # one job for each core, on one thread each; lower it if memory is short
