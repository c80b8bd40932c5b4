"""Convex problems: affine expressions, the penalties on them, and their constraints."""
