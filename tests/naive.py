"""Slow, obvious versions of the kernels, in float64, to compare the fast ones with."""

import numpy as np

from mgbdt.forest import Tree


def leaf_of(tree, row):
    at = 0 if len(tree.feature) else -1
    while at >= 0:
        value = row[tree.feature[at]]
        left = tree.missing_left[at] if np.isnan(value) else value <= tree.threshold[at]
        at = tree.children[at][0 if left else 1]
    return ~at


def predict(forest, X):
    outputs = np.tile(forest.base, (len(X), 1))
    for tree in map(forest.tree, range(forest.n_trees)):
        leaves = tree.values[[leaf_of(tree, row) for row in X]]
        outputs[:, tree.first_output : tree.first_output + leaves.shape[1]] += leaves
    return outputs


def random_tree(random, n_inputs, n_outputs, max_depth, stop_chance=0.2):
    """Unbalanced, with thresholds that rows of small integers land on."""
    feature, children, leaves = [], [], []

    def add(depth):
        if depth == max_depth or random.random() < stop_chance:
            leaves.append(None)
            return ~(len(leaves) - 1)
        number = len(feature)
        feature.append(random.integers(n_inputs))
        children.append(None)
        children[number] = [add(depth + 1), add(depth + 1)]
        return number

    add(0)
    first = random.integers(n_outputs)
    width = random.choice([1, n_outputs - first])
    thresholds = random.choice([-np.inf, -2, -1, -0.0, 1e-42, 1, 2, np.inf], len(feature))
    values = random.normal(size=(len(leaves), width))
    return Tree(feature, thresholds, random.random(len(feature)) < 0.5, children, values, first)


def best_split(X, residuals, weights, growth):
    """The gain of the best of all splits, and the rows that it sends left."""

    def score(rows):
        return np.sum((weights[rows] @ residuals[rows]) ** 2) / (weights[rows].sum() + growth.l2)

    best, everything = (0.0, None), np.ones(len(X), bool)
    for column in X.T:
        gaps = np.isnan(column)
        for missing_left in (False, True):
            for value in np.unique(column[~gaps]):
                left = (column <= value) | (gaps & missing_left)
                lightest = min(weights[left].sum(), weights[~left].sum())
                if lightest > 0 and lightest >= growth.min_leaf_weight:
                    gain = score(left) + score(~left) - score(everything)
                    if gain > best[0] * (1 + 1e-9):
                        best = gain, left
    return best


def fit_tree(X, residuals, weights, growth, depth=0):
    """What one exact greedy tree predicts for its own rows."""
    left = best_split(X, residuals, weights, growth)[1] if depth < growth.max_depth else None
    if left is None:
        value = growth.learning_rate * (weights @ residuals) / (weights.sum() + growth.l2)
        return np.tile(value, (len(X), 1))
    fitted = np.empty_like(residuals)
    for side in (left, ~left):
        fitted[side] = fit_tree(X[side], residuals[side], weights[side], growth, depth + 1)
    return fitted


def boost(X, residuals, weights, growth):
    residuals, weights = residuals.astype(float), weights.astype(float)
    fitted, width = np.zeros_like(residuals), growth.tree_width(residuals.shape[1])
    for _ in range(growth.rounds):
        for first in range(0, residuals.shape[1], width):
            own = slice(first, first + width)
            fitted[:, own] += fit_tree(X, (residuals - fitted)[:, own], weights, growth)
    return fitted
