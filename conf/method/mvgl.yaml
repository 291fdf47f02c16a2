_target_: torch_mvc.baselines.MVGL
n_neighbors: 15
rank_weight: null  # null: adapted until the graph has k components
n_init: 20
max_iter: 50
tol: 0.0001
scaling: auto  # unit: unit-length samples in every view
search: auto  # or exact, or approximate
