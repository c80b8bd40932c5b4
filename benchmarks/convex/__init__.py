"""Benchmarks of convex regularisation. Run one as `python -m benchmarks.convex.NAME DATA`."""
