"""Groups of options that several commands share, and their way to a problem."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError

if TYPE_CHECKING:
    from ..core.problem import Problem
    from ..data import Dataset


def option(text: str, *names: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, metavar=metavar, show_default=False)


def _model(text: str, *names: str, metavar: str | None = None) -> Any:
    return option(text, *names, panel="Model", metavar=metavar)


def _data(text: str, *names: str, metavar: str | None = None) -> Any:
    return option(text, *names, panel="Data", metavar=metavar)


def _solving(text: str, *names: str, metavar: str | None = None) -> Any:
    return option(text, *names, panel="Solving", metavar=metavar)


Model = Annotated[str, typer.Argument(help="nmkm, lmkm, svm, rsvm, smkm, s3vm, l2s3vm or mmc.", metavar="MODEL")]
Data = Annotated[str, typer.Argument(help="A file, or a name from `mkm instances`.", metavar="DATA")]
Formulation = Annotated[str | None, option("How the model is written.", metavar="NAME")]
Formulations = Annotated[
    list[str] | None, option("A formulation to include; repeatable. Default: all.", metavar="NAME")
]
Solver = Annotated[str | None, _solving("One that `mkm solvers` lists, or pyomo:NAME.", metavar="NAME")]
Solvers = Annotated[list[str] | None, _solving("A solver to include; repeatable.", metavar="NAME")]
Method = Annotated[str | None, option("model, heuristic, or one of our own such as search.", metavar="NAME")]
Methods = Annotated[list[str] | None, option("A method to include, or default; repeatable.", metavar="NAME")]
Relax = Annotated[bool, option("Use the continuous relaxation.", "--relax")]
TimeLimit = Annotated[float | None, _solving("Seconds for a solve, preparation included.", metavar="SECONDS")]
Output = Annotated[str | None, option("Save the solution as JSON.", "--output", "-o", metavar="FILE")]
Header = Annotated[bool | None, _data("Say whether the table has a header.", "--header/--no-header")]
Decimal = Annotated[str | None, _data("The decimal mark, . or , where it is ambiguous.", metavar="MARK")]
Encoding = Annotated[str | None, _data("The text's encoding, if it is not Unicode or cp1252.", metavar="NAME")]
Sheet = Annotated[str | None, _data("The workbook's sheet. Default: the first visible.", metavar="NAME")]


def value_of(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def assignments(texts: list[str] | None, flag: str, switches: bool = False) -> dict[str, str]:
    """With `switches`, `NAME=` stands for a name that takes no value."""
    pairs = [text.partition("=") for text in texts or ()]
    if broken := [name + sign for name, sign, value in pairs if not name or not (value or (switches and sign))]:
        raise InputError(f"{flag} takes NAME=VALUE{', or NAME= with no value' * switches}; got {broken[0]!r}")
    return {name.strip(): value.strip() for name, _, value in pairs}


def axes_of(texts: list[str] | None, flag: str) -> dict[str, list[Any]]:
    names = {name: name.lower().replace("-", "_") for name in assignments(texts, flag)}
    return {
        "big_m" if names[name] == "m" else names[name]: [value_of(value.strip()) for value in values.split(",")]
        for name, values in assignments(texts, flag).items()
    }


@dataclass
class ModelOptions:
    k: Annotated[int | None, _model("How many worst points count (nmkm, lmkm, smkm).")] = None
    c: Annotated[float | None, _model("C (svm, rsvm, smkm, mmc); inf is the hard margin. Default: 1, for mmc 10.")] = (
        None
    )
    c1: Annotated[float | None, _model("Weight of the labelled points (s3vm, l2s3vm). Default: 1.")] = None
    c2: Annotated[float | None, _model("Weight of the unlabelled ones. Default: 1; for l2s3vm C1 L / 5U.")] = None
    kernel: Annotated[
        str | None,
        _model(
            "rbf, linear, poly, knn, graph or precomputed. Default: rbf; linear for rsvm, smkm, s3vm.", metavar="NAME"
        ),
    ] = None
    gamma: Annotated[
        str | None, _model("A number, scale or median. Default: 1/features; for mmc median.", metavar="WIDTH")
    ] = None
    degree: Annotated[int | None, _model("Degree of poly. Default: 3.")] = None
    neighbours: Annotated[int | None, _model("Neighbours of knn and graph (nmkm). Default: 5.")] = None
    nonnegative: Annotated[bool, _model("Require a >= 0 (nmkm).", "--nonnegative")] = False
    skip: Annotated[int | None, _model("Leave out so many of the largest losses (lmkm).", metavar="M")] = None
    loss: Annotated[str | None, _model("ramp (default) or step (rsvm).", metavar="NAME")] = None
    balance: Annotated[str | None, _model("Allowed imbalance: a number, such as 10%, or mean.", metavar="AMOUNT")] = (
        None
    )
    positives: Annotated[str | None, _model("Unlabelled rows in the class +1: N, LOW:HIGH or 40%.", metavar="N")] = None
    links: Annotated[str | None, _model("A table with first, second and kind (same, different).", metavar="FILE")] = (
        None
    )
    class_weight: Annotated[str | None, _model("balanced, or such as yes=10,no=1.", metavar="WEIGHTS")] = None
    no_balance: Annotated[bool, _model("Drop the balance (l2s3vm).", "--no-balance")] = False
    big_m: Annotated[str | None, _model("global, per-row or a number (smkm, s3vm).", metavar="M")] = None
    norm: Annotated[int | None, _model("1 or 2, the norm of w (s3vm). Default: 2.")] = None
    triangles: Annotated[str | None, _model("lazy (default) or all (mmc).", metavar="WHICH")] = None
    without: Annotated[str | None, _model("Families to leave out, such as L1,L2 (mmc).", metavar="NAMES")] = None
    rounding: Annotated[str | None, _model("best (default), or the paper's plain (mmc).", metavar="HOW")] = None

    def given(self) -> dict[str, Any]:
        unset = asdict(type(self)())
        chosen = {name: value for name, value in asdict(self).items() if value is not unset[name]}
        return chosen | {name: value_of(chosen[name]) for name in ("big_m", "gamma") if chosen.get(name)}

    def over_defaults(self, model: str, source: str) -> dict[str, Any]:
        """An instance's parameters are defaults for its own model."""
        import os

        from ..data.library import instances

        instance = None if os.path.exists(source) else instances().get(source)
        return (instance.parameters if instance and instance.model == model else {}) | self.given()


@dataclass
class DataOptions:
    label: Annotated[str | None, _data("The label column: a name, a position from 1, or none.", metavar="COLUMN")] = (
        None
    )
    drop: Annotated[list[str] | None, _data("Leave a column out; repeatable.", metavar="COLUMN")] = None
    classes: Annotated[str | None, _data("Use only these two classes; B may be `rest`.", metavar="A,B")] = None
    missing: Annotated[str | None, _data("refuse (default), drop or impute rows with gaps.", metavar="HOW")] = None
    one_hot: Annotated[bool, _data("Encode text columns as 0/1 features.", "--one-hot")] = False
    header: Header = None
    decimal: Decimal = None
    encoding: Encoding = None
    sheet: Sheet = None
    unlabelled_as: Annotated[str | None, _data("The label that marks an unlabelled row.", metavar="VALUE")] = None
    sample_weight: Annotated[str | None, _data("The column with each row's weight.", metavar="COLUMN")] = None
    scale: Annotated[str | None, _data("none (default), minmax or standard.", metavar="HOW")] = None
    test: Annotated[str | None, _data("A file of test rows.", metavar="FILE")] = None
    test_size: Annotated[float | None, _data("Hold out this share of the rows, or this many.")] = None
    labelled: Annotated[int | None, _data("Keep this many labels.")] = None
    unlabelled: Annotated[int | None, _data("Hide this many labels; other rows become the test set.")] = None
    seed: Annotated[int | None, _data("Seed for splits and heuristics. Default: 0.")] = None

    def given(self) -> dict[str, Any]:
        unset = asdict(DataOptions())
        return {name: value for name, value in asdict(self).items() if value != unset[name] and value != []}

    def load(self, source: str) -> "Dataset":
        from ..data import read

        if self.test is not None and self.test_size is not None:
            raise InputError("give --test or --test-size, not both")
        layout: dict[str, Any] = {"header": self.header, "decimal": self.decimal, "encoding": self.encoding}
        missing, seed = self.missing or "refuse", self.seed or 0
        data = read(
            source,
            label=self.label,
            drop=self.drop or (),
            classes=self.classes,
            missing=missing,
            one_hot=self.one_hot,
            sheet=self.sheet,
            unlabelled_as=self.unlabelled_as,
            sample_weight=self.sample_weight,
            **layout,
        )
        if self.test is not None:
            data = data.with_test(self.test, **layout)
        if self.test_size is not None:
            data = data.split(self.test_size, seed)
        if self.labelled is not None or self.unlabelled is not None:
            data = data.hide_labels(self.labelled, self.unlabelled, seed)
        return data.scale(self.scale or "none")


def problem_from(model: str, source: str, parameters: ModelOptions, data: DataOptions, **more: Any) -> "Problem":
    from ..api import make_problem, parameters_of

    parameters_of(model)
    rows, chosen = data.load(source), parameters.over_defaults(model, source) | more
    try:
        return make_problem(model, rows, **chosen)
    except InputError as error:
        inherited = [f"--{name} {value}" for name, value in chosen.items() if name not in parameters.given() | more]
        origin = f" The instance {source} brings {', '.join(inherited)}, unless you give your own." if inherited else ""
        raise type(error)(f"{str(error).rstrip('.')}.{origin}" if origin else str(error)) from None


@dataclass
class SolverOptions:
    gap: Annotated[float | None, _solving("Stop at this relative gap. Default: 1e-4.")] = None
    threads: Annotated[int | None, _solving("Threads for the solver, or for a search of ours.")] = None
    option: Annotated[list[str] | None, _solving("Pass an option to the solver; repeatable.", metavar="KEY=VALUE")] = (
        None
    )
    on: Annotated[list[str] | None, _solving("Force a speed technique on; repeatable.", metavar="TECHNIQUE")] = None
    off: Annotated[list[str] | None, _solving("Switch a speed technique off; repeatable.", metavar="TECHNIQUE")] = None

    def arguments(self) -> dict[str, Any]:
        chosen = {
            "gap": self.gap,
            "options": assignments(self.option, "--option", switches=True),
            "techniques": switches(self.on, self.off),
        }
        return chosen | ({} if self.threads is None else {"threads": self.threads})


def switches(on: list[str] | None, off: list[str] | None) -> dict[str, bool]:
    return {
        name: state for state, texts in ((True, on), (False, off)) for text in texts or () for name in text.split(",")
    }


@dataclass
class RunnerOptions:
    jobs: Annotated[int, option("Processes to run at once. Default: 1.", panel="Running")] = 1
    scheduler: Annotated[str | None, option("Run on this Dask scheduler.", panel="Running", metavar="ADDRESS")] = None
