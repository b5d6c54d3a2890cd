"""`solvers` and `instances`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

from ..errors import InputError
from ..files import write
from ..text import csv_text, printable
from . import options as o
from . import terminal
from .command import Reply

POINTS = 60


def solvers() -> Reply:
    """Show the solvers: which are installed, what each takes, and how to get the rest."""
    from ..solvers import SOLVERS, THROUGH_PYOMO

    rows: list[dict[str, object]] = [
        {
            "name": solver.name,
            "installed": solver.installed,
            "version": solver.version if solver.installed else None,
            "takes": solver.classes,
            "duals": solver.duals,
            "install": solver.install,
        }
        for solver in (SOLVERS | THROUGH_PYOMO).values()
    ]
    cells = [
        [
            row["name"],
            row["version"] or f"not installed: {row['install']}",
            row["takes"],
            "yes" if row["duals"] else "no",
        ]
        for row in rows
    ]
    return Reply({"solvers": rows}, lambda: terminal.table(["solver", "version", "takes", "duals"], cells))


def _wrote(files: Sequence[object]) -> Reply:
    others = f" and {len(files) - 1} more files" if len(files) > 1 else ""
    return Reply({"files": files}, lambda: print(printable(f"Wrote {files[-1]}{others}")))


def instances(
    export: Annotated[str | None, o.option("Write the whole library and a .solu file here.", metavar="FOLDER")] = None,
    format: Annotated[str | None, o.option("lp (default), nl or mps, for --export.", metavar="NAME")] = None,
    generate: Annotated[
        str | None, o.option("Make a point set: gaussians, circles, ai, joined-circles or moons.", metavar="NAME")
    ] = None,
    size: Annotated[int | None, o.option(f"Points to generate. Default: {POINTS}.")] = None,
    noise: Annotated[float | None, o.option("Standard deviation of their noise.")] = None,
    seed: Annotated[int | None, o.option("Their seed. Default: 0.")] = None,
    output: Annotated[str | None, o.option("The CSV file for --generate.", "--output", "-o", metavar="FILE")] = None,
) -> Reply:
    """List the bundled instances, export them all, or generate a point set."""
    from ..data import catalogue, generators, library

    if bool(generate) != bool(output) or (generate and export):
        raise InputError("give --generate NAME with -o FILE, or --export FOLDER, or neither")
    if format is not None and not export:
        raise InputError("--format is for --export")
    if not generate and (size, noise, seed) != (None, None, None):
        raise InputError("--size, --noise and --seed are for --generate")
    if generate and output:
        data = generators.generate(generate, POINTS if size is None else size, noise, seed or 0)
        write(output, csv_text(["x1", "x2", "label"], zip(*data.x.T.tolist(), data.y.tolist())))
        return _wrote([output])
    if export:
        from ..study.library import export_library

        with terminal.activity() as say:
            return _wrote(export_library(export, "." + (format or "lp").lstrip("."), say))
    found = library.instances().values()

    def show() -> None:
        cells = [
            [
                i.name,
                i.model,
                " ".join(f"{k}={v}" for k, v in i.parameters.items()),
                i.objective,
                i.status,
                i.difficulty,
            ]
            for i in found
        ]
        terminal.table(["name", "model", "parameters", "objective", "status", "difficulty"], cells)
        print(f"\nGenerators, for --generate: {', '.join(generators.GENERATORS)}")
        print(f"The papers' data, from MKM_DATA_DIR or downloaded: {', '.join(catalogue.ENTRIES)}")

    record = {
        "instances": [*map(asdict, found)],
        "generators": [*generators.GENERATORS],
        "data_sets": [*catalogue.ENTRIES],
    }
    return Reply(record, show)
