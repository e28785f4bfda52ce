"""Agents' profiles, kept in step with what a selector learns, as columns for scorers."""
