"""Solvers for convex regularisation problems."""
