"""Users' own scorers and models as code: which modules are theirs, and what those read."""
