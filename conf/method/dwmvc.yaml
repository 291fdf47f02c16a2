_target_: torch_mvc.DWMVC
similarity_weight: 0.5
gamma: .inf
prior: mass
n_neighbors: 30  # null: the dense similarity of the paper
sigma: null
scaling: auto  # unit: every view is counts, as in the paper
view_weights: information
view: null
n_features_to_select: null  # a number or share of each view's features to fit again on
block_size: null
n_init: 10
init: null
shortcuts: true  # false: every restart runs on all samples to its end
max_iter: 300
search: auto  # or exact, or approximate
