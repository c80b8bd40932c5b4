"""Tree backends. Each one registers through its own entry point."""
