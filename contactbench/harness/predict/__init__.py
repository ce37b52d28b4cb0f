"""`contactbench predict`: from edits to maps."""
