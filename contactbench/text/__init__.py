"""Users' text files, as people really save them."""
