_target_: torch_mvc.baselines.RMSC
error_weight: null  # null: 0.005, or more for few samples per cluster
growth: 1.9
n_init: 20
max_iter: 200
tol: 1.0e-06
scaling: auto  # unit: unit-length samples in every view
search: auto  # or exact, or approximate
