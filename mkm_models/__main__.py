"""`mkm` and `python -m mkm_models`."""

import sys

from .cli.guard import supervised


def main() -> None:
    sys.exit(supervised(_run))


def _run() -> None:
    from .cli.app import app

    app(prog_name="mkm")


if __name__ == "__main__":
    main()
