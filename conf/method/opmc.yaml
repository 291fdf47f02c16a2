_target_: torch_mvc.baselines.OPMC
n_init: 20
max_iter: 300
tol: 1.0e-05
scaling: auto  # unit: unit-length samples in every view
