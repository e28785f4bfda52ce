"""What every other package may use, and no user needs."""
