"""Options, and groups of them, that several commands share."""

import contextlib
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.models import OptionInfo

from ..errors import InputError

if TYPE_CHECKING:
    from ..data import Dataset


def option(text: str, *names: str, panel: str | None = None, metavar: str | None = None) -> OptionInfo:
    """For `Annotated`. `names` are the flags, if they are not the parameter's name; `panel` is a heading of --help."""
    return typer.Option(*names, help=text, rich_help_panel=panel, metavar=metavar, show_default=False)


def _data(text: str, *names: str, metavar: str | None = None) -> OptionInfo:
    return option(text, *names, panel="Data", metavar=metavar)


def _solving(text: str, *names: str, metavar: str | None = None) -> OptionInfo:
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
NodeLimit = Annotated[int | None, _solving("Stop a solver after this many nodes.", metavar="N")]
Output = Annotated[
    str | None, option("Save the solution as JSON; for a model file also as .sol.", "--output", "-o", metavar="FILE")
]
Header = Annotated[bool | None, _data("Say whether the table has a header.", "--header/--no-header")]
Decimal = Annotated[str | None, _data("The decimal mark, . or , where it is ambiguous.", metavar="MARK")]
Encoding = Annotated[str | None, _data("The text's encoding, if it is not Unicode or cp1252.", metavar="NAME")]
Sheet = Annotated[str | None, _data("The workbook's sheet. Default: the first visible.", metavar="NAME")]


def value_of(text: str) -> int | float | bool | str:
    """What the text looks like."""
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def assignments(texts: list[str] | None, flag: str, switches: bool = False) -> dict[str, str]:
    """The `NAME=VALUE`s that were given to `flag`. With `switches`, `NAME=` stands for a name that takes no value."""
    found: dict[str, str] = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not name or not equals or not (value or switches):
            form = "NAME=VALUE, or NAME= with no value" if switches else "NAME=VALUE"
            raise InputError(f"{flag} takes {form}; got {name + equals!r}")
        if found.setdefault(name.strip(), value.strip()) != value.strip():
            raise InputError(f"{flag} gives {name.strip()} twice; give it once")
    return found


def axes_of(texts: list[str] | None, flag: str) -> dict[str, list[int | float | bool | str]]:
    """The values of each `NAME=V,V`, under the name of the Python keyword."""
    axes = {}
    for name, values in assignments(texts, flag).items():
        keyword = name.lower().replace("-", "_")
        axes["big_m" if keyword == "m" else keyword] = [value_of(value.strip()) for value in values.split(",")]
    return axes


@dataclass(frozen=True)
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
        seed = self.seed or 0
        data = read(
            source,
            label=self.label,
            drop=self.drop or (),
            classes=self.classes,
            missing=self.missing or "refuse",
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


@dataclass(frozen=True)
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
    """Each technique that `--on` or `--off` names, and whether it is on."""
    forced_on = [name for text in on or () for name in text.split(",")]
    forced_off = [name for text in off or () for name in text.split(",")]
    both = set(forced_on) & set(forced_off)
    if both:
        raise InputError(f"{min(both)} is both --on and --off")
    return dict.fromkeys(forced_on, True) | dict.fromkeys(forced_off, False)


@dataclass(frozen=True)
class RunnerOptions:
    jobs: Annotated[int, option("Processes to run at once. Default: 1.", panel="Running")] = 1
    scheduler: Annotated[str | None, option("Run on this Dask scheduler.", panel="Running", metavar="ADDRESS")] = None
