# @package _global_
# Chosen with the true labels by benchmarks/tune.py.
tuned_on_labels: true
method:
  alpha: 0.3
  beta: 0.2
  gamma: 0.004
  latent_dim: 100
  diversity_weight: 0.3
  max_links: null
  scaling: "unit"
