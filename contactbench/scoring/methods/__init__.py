"""The built-in scorers: every `@scorer` in a module of this folder. No other file lists them.

A module's `ORDER` places its columns in the score table. A scorer with a `label` has its track or
calls drawn in figures and exported by `compare`. `scoring.traits.Traits` says the rest.
Those in `published/` are columns only when they are chosen.
"""
