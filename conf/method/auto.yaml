_target_: torch_mvc.AutoMVC
methods: []  # further candidates: any of dimcles, subspace_fusion and dwmvc
max_samples: auto  # null: find the clusters on all samples of a large dataset
max_iter: 10
search: auto  # or exact, or approximate
