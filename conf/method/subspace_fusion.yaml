_target_: torch_mvc.SubspaceFusion
alpha: 1.0
beta: null  # null: scaled to the numbers of samples, views and clusters
ridge: null  # null: 1, or 0 with closed_form
low_rank: 0.0  # above 0: the weight of the nuclear norm of the consensus
n_neighbors: auto  # auto (56), a number, or null for all samples
scaling: auto  # unit: unit-length samples in every view
idf: false
closed_form: false
n_init: 20
max_iter: 30
tol: 0.01
search: auto  # or exact, or approximate
