"""The list of commands."""

from typing import Annotated

import typer
from typer.core import TyperGroup

from .._version import __version__
from . import checking, formulation_tools, labelling, listing, reporting, solving, studying
from .command import PlainHelp, add_command

COMMANDS: dict[str, list] = {
    "Solve and check": [solving.solve, checking.check, solving.export],
    "Learn from data": [labelling.label, studying.tune, solving.predict],
    "Examine a formulation": [
        studying.inspect,
        formulation_tools.audit,
        formulation_tools.strength,
        formulation_tools.hull,
        checking.verify,
    ],
    "Run a study": [studying.compare, reporting.report, reporting.replicate, studying.reproduce],
    "Look up": [listing.solvers, listing.instances],
}


class _Program(PlainHelp, TyperGroup):
    pass


app = typer.Typer(
    cls=_Program,
    help="Margin classifiers as explicit Pyomo models, with fast proofs and tools for any model that you write.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"mkm-models {__version__}")
        raise typer.Exit()


_VERSION = typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.", metavar="")


@app.callback()
def _main(version: Annotated[bool, _VERSION] = False) -> None:
    pass


for _group, _functions in COMMANDS.items():
    for _function in _functions:
        add_command(app, _function, _group)
