"""The built-in layers, inverse maps, strategies, losses and regularizers."""
