"""Finds the run times that tools/runtimes.sh has installed."""

import os
import shutil
from pathlib import Path

from support import cannot_run

FOLDER = Path(os.getenv("CPUWHY_RUNTIMES", Path(__file__).parents[2] / "build-static/runtimes"))


def program(package, name):
    """Its path. The package "system" is this machine's own."""
    path = shutil.which(name, path=os.defpath if package == "system" else FOLDER / package / "bin")
    if not path:
        cannot_run(f"{name} of {package} is not installed; see tools/runtimes.sh")
    return path
