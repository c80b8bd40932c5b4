"""A fitted tree model, seen as a linear function of its leaf values."""
