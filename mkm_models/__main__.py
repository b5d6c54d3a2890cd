"""`mkm` and `python -m mkm_models`."""

import sys


def main() -> None:
    try:
        from .cli.guard import supervised

        sys.exit(supervised(_run))
    except KeyboardInterrupt:
        sys.exit(130)


def _run() -> None:
    from .cli.app import app

    app(prog_name="mkm")


if __name__ == "__main__":
    main()
