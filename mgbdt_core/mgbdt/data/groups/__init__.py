"""Find the rows that belong together: copies, near-copies, and the rows of one subject."""

from mgbdt.data.groups.finding import find_groups

__all__ = ["find_groups"]
