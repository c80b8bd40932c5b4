"""The built-in finishers."""
