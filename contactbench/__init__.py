"""The benchmark for methods that compare chromatin contact maps."""

__version__ = "0.1.0"
