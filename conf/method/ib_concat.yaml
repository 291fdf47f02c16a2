# Sequential information bottleneck on the concatenated views.
defaults:
  - dwmvc
  - _self_

similarity_weight: 0
scaling: unit  # every view is counts
view: concatenated
