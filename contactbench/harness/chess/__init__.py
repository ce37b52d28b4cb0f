"""The CHESS commands, as Python functions."""
