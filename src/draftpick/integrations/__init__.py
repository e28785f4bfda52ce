"""Adapters for orchestrators. Each module needs the extra of the same name."""
