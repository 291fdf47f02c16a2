# @package _global_
# Chosen with the true labels by benchmarks/tune.py.
tuned_on_labels: true
method:
  alpha: 0.072
  beta: 3.0
  n_neighbors: 16
  idf: true
  scaling: "unit"
