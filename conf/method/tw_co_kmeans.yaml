_target_: torch_mvc.baselines.TWCoKMeans
collaboration: 0.3
feature_entropy: 0.03
view_entropy: 0.015
n_init: 20
max_iter: 100
tol: 1.0e-06
scaling: auto  # unit: unit-length samples in every view
