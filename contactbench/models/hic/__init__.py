"""Measured contacts: reading Hi-C files, and turning their windows into maps."""
