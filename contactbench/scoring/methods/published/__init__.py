"""The scorers of published tools, which are no default column and are imported only if chosen.

Each module has one tool's arithmetic on plain matrices, and ends with its scorers.
"""

FAMILY = "published"
