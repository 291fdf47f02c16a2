_target_: torch_mvc.DiMCLES
alpha: 0.8
beta: 0.4
gamma: 0.004
diversity_weight: 0.3
latent_dim: 70
max_links: 200  # null: no limit, as in the paper
scaling: auto  # unit: unit-length samples, as in the paper
n_init: 20
max_iter: 30
tol: 0.01
search: auto  # or exact, or approximate
