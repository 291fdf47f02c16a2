_target_: torch_mvc.baselines.CoRegSpectral
agreement_weight: 0.025
n_init: 20
max_iter: 100
tol: 0.001
scaling: auto  # unit: unit-length samples in every view
search: auto  # or exact, or approximate
