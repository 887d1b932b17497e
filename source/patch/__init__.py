"""Lift a skip, and try the result."""
