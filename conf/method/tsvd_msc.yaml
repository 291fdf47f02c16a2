_target_: torch_mvc.baselines.TSVDMSC
error_weight: null  # null: 1 over the root of the number of samples
growth: 2.0
n_init: 20
max_iter: 200
tol: 0.0001
scaling: auto  # unit: unit-length samples in every view
search: auto  # or exact, or approximate
