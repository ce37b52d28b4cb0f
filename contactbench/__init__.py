"""The benchmark for methods that compare chromatin contact maps.

Names are imported when first used, so that scoring never loads a model, nor `--help` NumPy.
"""

import lazy_loader

__version__ = "0.1.0"

# The names are listed once, in __init__.pyi, where editors read them too
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
