"""What the benchmark scripts share. Import it first: it limits the numerical libraries to one thread."""

import gc
import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

SHARED = Path(os.environ.get("MKM_SHARED_DIR", Path(__file__).resolve().parents[2] / "shared"))


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    gc.collect()
    began = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - began, result


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A Markdown table, printed a row at a time as the rows are measured."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print("| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in row) + " |", flush=True)
