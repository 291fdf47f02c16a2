# Sequential information bottleneck on one view.
defaults:
  - dwmvc
  - _self_

similarity_weight: 0
scaling: unit  # every view is counts
view: 0
