_target_: torch_mvc.baselines.Spectral
view: concatenated  # or the index of one view
n_components: auto  # principal components to use instead, or null for all features
n_neighbors: 10
n_init: 20
max_iter: 300
scaling: auto  # unit: unit-length samples in every view
search: auto  # or exact, or approximate
