"""The performance report: how each agent does, whether the routing helps, and what to do next."""

from draftpick.report.building import Report, build

__all__ = ["Report", "build"]
