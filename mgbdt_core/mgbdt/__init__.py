"""Multi-layered gradient boosted trees, and convex regularisation of tree ensembles."""
