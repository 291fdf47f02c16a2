# @package _global_
# Chosen with the true labels by benchmarks/tune.py.
tuned_on_labels: true
method:
  alpha: 1.0
  beta: 0.06
  gamma: 0.004
  latent_dim: 70
  max_links: null
  scaling: "unit"
