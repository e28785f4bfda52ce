"""Picks teams, and learns from their results."""
