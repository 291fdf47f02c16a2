defaults:
  - kmeans
  - _self_

n_components: 50
