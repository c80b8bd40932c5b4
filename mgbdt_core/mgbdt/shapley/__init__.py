"""Shapley values: exact ones of a forest, and sampled ones of any function."""
