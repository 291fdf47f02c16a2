# Sequential information bottleneck on the concatenated views.
defaults:
  - dwmvc
  - _self_

similarity_weight: 0
view: concatenated
