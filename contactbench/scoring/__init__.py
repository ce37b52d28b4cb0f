"""A pair of maps to numbers."""
