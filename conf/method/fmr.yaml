_target_: torch_mvc.baselines.FMR
dependence: 5.0e+08
error_weight: 1.0e-06
latent_dim: 200
rank_weight: 0.001
growth: 1.1
n_init: 20
max_iter: 500
tol: 0.0001
scaling: auto  # unit: unit-length samples in every view
search: auto  # or exact, or approximate
