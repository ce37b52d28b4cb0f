"""The default engine: Akita's arithmetic rearranged to need less of it, in numba."""
