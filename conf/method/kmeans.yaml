_target_: torch_mvc.baselines.KMeans
view: concatenated  # or the index of one view
n_components: null  # principal components to use instead
n_init: 20
max_iter: 300
scaling: auto  # unit: unit-length samples in every view
