name: synthetic
n_samples: 1000
n_clusters: 20
n_views: 3
n_features: 256
noise: 1.2
seed: 0
