# @package _global_
# Chosen with the true labels by benchmarks/tune.py.
tuned_on_labels: true
method:
  alpha: 1.0
  beta: 0.4
  gamma: 0.04
  latent_dim: 100
  diversity_weight: 0.1
  max_links: null
  scaling: "unit"
