_target_: torch_mvc.baselines.RMKMC
gamma: 5.0
n_init: 20
max_iter: 100
tol: 1.0e-05
scaling: auto  # unit: unit-length samples in every view
