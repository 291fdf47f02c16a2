_target_: torch_mvc.baselines.CoTrainSpectral
n_init: 20
max_iter: 100
tol: 0.01
scaling: auto  # unit: unit-length samples in every view
search: auto  # or exact, or approximate
