"""A table layer of the cycles in date columns, and of the days between two dates."""

from mgbdt_plugins.layers.calendar.layer import CalendarLayer, CalendarSpec

__all__ = ["CalendarLayer", "CalendarSpec"]
