"""Finds plugins, calls them, and holds the built-in ones."""
