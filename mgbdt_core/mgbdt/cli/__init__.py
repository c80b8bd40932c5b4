"""The `mgbdt` command."""

from mgbdt.cli.running import main

__all__ = ["main"]
