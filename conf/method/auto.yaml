_target_: torch_mvc.AutoMVC
methods: [dimcles, subspace_fusion, dwmvc]  # candidates beside the graphs; [] is faster
max_iter: 300
