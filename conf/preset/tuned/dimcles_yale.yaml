# @package _global_
# Chosen with the true labels by benchmarks/tune.py.
tuned_on_labels: true
method:
  alpha: 0.5
  beta: 0.4
  gamma: 0.04
  latent_dim: 40
  diversity_weight: 1.0
  max_links: null
  scaling: "unit"
