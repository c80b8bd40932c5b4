"""Tables, targets, weights, scaling and folds."""
