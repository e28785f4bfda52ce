"""The files that a selector keeps beside its store."""
