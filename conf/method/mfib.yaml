# Multi-feature information bottleneck: weights set by hand, such as [0.5, 0.3, 0.2].
defaults:
  - dwmvc
  - _self_

similarity_weight: 0
scaling: unit  # every view is counts
view_weights: equal
