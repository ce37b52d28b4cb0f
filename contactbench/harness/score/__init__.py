"""`contactbench score`: from maps to scores."""

import lazy_loader

# The manual names this function here.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"command": ["score_store"]}
)
