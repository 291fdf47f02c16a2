# @package _global_
# Chosen with the true labels by benchmarks/tune.py.
tuned_on_labels: true
method:
  alpha: 0.072
  beta: 0.1
  n_neighbors: null
  idf: false
  scaling: "unit"
