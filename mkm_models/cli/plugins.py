"""Running a user's file, so that the formulations that it registers are known."""

import runpy
import sys
import traceback
from pathlib import Path

from ..errors import InputError


def run_plugin(path: str) -> dict[str, object]:
    """Gives what it defines. Its functions are in no importable module, so they travel to workers whole."""
    if not Path(path).is_file():
        raise InputError(f"cannot read the plugin {path}: there is no such file")
    sys.path.append(str(Path(path).resolve().parent))
    try:
        return runpy.run_path(path, run_name="mkm_plugin")
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
        where = f" at line {lines[-1]}" if lines else ""
        raise InputError(f"the plugin {path} failed{where}: {type(error).__name__}: {error}") from error
