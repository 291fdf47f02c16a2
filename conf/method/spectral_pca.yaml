defaults:
  - spectral
  - _self_

n_components: 50
