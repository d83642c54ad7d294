"""Each file here lists its cases in CASES. Those of a file whose name starts with `blind` were
chosen after the model was finished, without sight of it, and are reported apart."""

import importlib
import pkgutil
from collections.abc import Iterator

from gains.case import Case


def all_cases() -> Iterator[tuple[Case, bool]]:
    """Each case, and whether it is blind."""
    for module in pkgutil.iter_modules(__path__):
        for case in importlib.import_module(f"{__name__}.{module.name}").CASES:
            yield case, module.name.startswith("blind")
