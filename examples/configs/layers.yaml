# A whole model in place of a preset: two tree layers under a linear head.
estimator: regressor
random_state: 0
spec:
  layers:
    - {kind: trees, width: 8, outputs_per_tree: all, max_depth: 4}
    - {kind: residual_trees, width: 8, outputs_per_tree: all, rounds: 1}
    - {kind: linear, rate: 0.05}
  strategy: gradient
  epochs: 100
  patience: 10
