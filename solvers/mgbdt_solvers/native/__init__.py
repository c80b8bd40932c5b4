"""A matrix-free solver, for problems of any size."""
