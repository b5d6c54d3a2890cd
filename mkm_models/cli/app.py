"""The list of commands."""

from typing import Annotated

import typer

from .._version import __version__
from . import checking, labelling, listing, solving, studying
from .command import command
from .family_options import with_family_options

app = typer.Typer(
    help="Maximum K-Min classifiers, the S3VM and maximum margin clustering as explicit Pyomo models.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"mkm-models {__version__}")
        raise typer.Exit()


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


for _function in (
    solving.solve,
    solving.export,
    solving.predict,
    labelling.label,
    checking.verify,
    checking.check,
    studying.inspect,
    studying.compare,
    studying.tune,
    studying.reproduce,
    listing.solvers,
    listing.instances,
):
    app.command(cls=with_family_options(_function))(command(_function))
