"""Pipelines, which pick teams and learn from their results."""
