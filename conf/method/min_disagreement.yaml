_target_: torch_mvc.baselines.MinDisagreement
n_init: 20
max_iter: 300
scaling: auto  # unit: unit-length samples in every view
search: auto  # or exact, or approximate
