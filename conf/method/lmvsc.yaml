_target_: torch_mvc.baselines.LMVSC
alpha: 1.0
n_anchors: null  # null: 50, or k if that is more
n_init: 20
max_iter: 300
scaling: auto  # unit: unit-length samples in every view
