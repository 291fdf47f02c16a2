_target_: torch_mvc.baselines.LMSC
latent_dim: 100
rank_weight: null  # null: derived from the singular values
growth: 1.2
n_init: 20
max_iter: 200
tol: 0.0001
scaling: auto  # unit: unit-length samples in every view
search: auto  # or exact, or approximate
