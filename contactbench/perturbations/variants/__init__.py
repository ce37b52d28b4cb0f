"""Users' own edits: variants from a caller's file, and tiles of a region."""
