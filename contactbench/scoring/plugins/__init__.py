"""Users' own scorers: finding, loading and checking them."""
