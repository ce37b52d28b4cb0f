"""Akita v1 (Fudenberg, Kelley and Pollard 2020), read from basenji's weight file."""
