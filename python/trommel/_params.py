"""Python values as a model would write them."""

import numbers
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal


def written(name: str, value: object) -> str:
    # The language has no way to quote a line break, and takes unquoted text as it is.
    return value if isinstance(value, str) and "\n" in value else _expression(name, value)


def _expression(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real | Decimal):
        # A float stands for its shortest numeral, so 0.1 is exactly a tenth.
        numeral = str(value)
        return {"inf": "1 / 0", "-inf": "-1 / 0", "nan": "0 / 0"}.get(numeral, numeral)
    for method in ("as_py", "item") if getattr(value, "ndim", 0) == 0 else ():
        if hasattr(value, method):
            return _expression(name, getattr(value, method)())
    if isinstance(value, Iterable) and not isinstance(value, Mapping | Set | bytes):
        items = list(value)
        if any(isinstance(item, list | tuple) for item in items) or getattr(value, "ndim", 1) > 1:
            raise TypeError(f"the param `{name}` can have one dimension; declare a `matrix` for two")
        return f"[{', '.join(_expression(name, item) for item in items)}]"
    raise TypeError(
        f"the param `{name}` takes a number, a bool, text or a list of them, and not {type(value).__name__}"
    )
