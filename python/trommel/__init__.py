"""Trommel tries everything and keeps the few: exact exhaustive search on any GPU or CPU.

>>> import trommel
>>> model = trommel.Model("param n = 10; pick side[2] from 1..n; maximize product(side)", n=8)
>>> model.top(1)[0]
{'number': 20, 'score': 42, 'side[0]': 6, 'side[1]': 7}
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from ._errors import Error, ModelError, ModelWarning, RunError
from ._members import Members
from ._model import Model
from ._native import VERSION as __version__
from ._native import quieting_variable as _quieting_variable
from ._options import Options
from ._results import Results, Summary
from ._stream import Stream

# Without it, a GPU driver on a machine with no desktop prints errors that mean nothing.
if _variable := _quieting_variable():
    os.environ.update([_variable])

if TYPE_CHECKING:
    from ._graph import Graph
    from ._keys import KeySet
else:
    # These need NumPy, which takes longer to import than many a search takes.
    def __getattr__(name):
        if name not in ("Graph", "KeySet"):
            raise AttributeError(f"module 'trommel' has no attribute {name!r}")
        return getattr(import_module("._graph" if name == "Graph" else "._keys", __name__), name)


__all__ = [
    "Error",
    "Graph",
    "KeySet",
    "Members",
    "Model",
    "ModelError",
    "ModelWarning",
    "Options",
    "Results",
    "RunError",
    "Stream",
    "Summary",
    "__version__",
]
