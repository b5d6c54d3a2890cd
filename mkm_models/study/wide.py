"""A comparison as papers print it: a row for each case, a column for each method, and the means below."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from .. import text
from .summary import case_names, method_names, shifted_geometric_means
from .tables import records

LEGEND = "Seconds to a proof, or in brackets the final gap; * marks a contradicted run."


@dataclass(frozen=True)
class Cell:
    text: str
    best: bool = False


@dataclass(frozen=True)
class WideTable:
    methods: list[str]
    body: dict[str, list[Cell]]  # by the name of the case
    foot: dict[str, list[Cell]]

    def frame(self) -> pd.DataFrame:
        rows = [[name, *(cell.text for cell in cells)] for name, cells in [*self.body.items(), *self.foot.items()]]
        return pd.DataFrame(rows, columns=["instance", *self.methods])

    def markdown(self) -> str:
        def line(name: str, cells: list[Cell]) -> str:
            shown = [f"**{cell.text}**" if cell.best else text.markdown(cell.text) for cell in cells]
            return "| " + " | ".join([text.markdown(name), *shown]) + " |"

        head = [line("instance", [Cell(method) for method in self.methods]), "|---|" + "---:|" * len(self.methods)]
        rows = [line(name, cells) for name, cells in [*self.body.items(), *self.foot.items()]]
        return "\n".join([*head, *rows, "", text.markdown(LEGEND)]) + "\n"

    def latex(self) -> str:
        """A `tabular` for the booktabs package. The formulations and the solvers each have a line of the header."""

        def line(name: str, cells: list[Cell]) -> str:
            shown = [rf"\textbf{{{text.latex(cell.text)}}}" if cell.best else text.latex(cell.text) for cell in cells]
            return " & ".join([text.latex(name), *shown]) + r" \\"

        parts = [method.partition(" / ") for method in self.methods]
        lines = [
            rf"\begin{{tabular}}{{l{'r' * len(self.methods)}}}",
            r"\toprule",
            line("", [Cell(formulation) for formulation, _, _ in parts]),
            line("instance", [Cell(solver) for _, _, solver in parts]),
            r"\midrule",
            *(line(name, cells) for name, cells in self.body.items()),
            r"\midrule",
            *(line(name, cells) for name, cells in self.foot.items()),
            r"\bottomrule",
            r"\end{tabular}",
            f"% {LEGEND}",
        ]
        return "\n".join(lines) + "\n"


def _seconds(value: float) -> str:
    return f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def _result(run: dict[str, Any] | None) -> tuple[str, tuple[int, float] | None]:
    """What a cell says, and its rank: any proof comes before any gap. None cannot be the best."""
    if run is None or run["status"] == "refused":
        return "-", None
    if run["status"] == "optimal":
        shown, rank = _seconds(run["seconds"]), (0, run["seconds"])
    elif run["gap"] is not None:
        shown, rank = f"({run['gap']:.1%})", (1, run["gap"])
    else:
        return run["status"], None
    return (f"{shown}*", None) if run["flag"] else (shown, rank)


def wide_table(frame: pd.DataFrame) -> WideTable:
    ran = frame[frame["status"] != "refused"]
    methods = list(method_names(ran).unique())
    runs = dict(zip(zip(case_names(ran), method_names(ran)), records(ran)))
    body = {}
    for case in case_names(frame).unique():
        results = [_result(runs.get((case, method))) for method in methods]
        best = min((rank for _, rank in results if rank is not None), default=None)
        body[case] = [Cell(shown, rank is not None and rank == best) for shown, rank in results]
    means = shifted_geometric_means(frame).set_index("method").loc[methods]
    foot = {
        "proven": [Cell(str(count)) for count in means["proven"]],
        "shifted geometric mean": [Cell(_seconds(mean), mean == means["seconds"].min()) for mean in means["seconds"]],
    }
    return WideTable(methods, body, foot)
