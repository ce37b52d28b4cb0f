"""Networks of the Akita family, read from basenji's weight files."""
