"""`mkm` and `python -m mkm_models`."""

import sys

INTERRUPTED = 130  # a shell's exit code for Ctrl-C


def main() -> None:
    try:
        from .child import supervised

        sys.exit(supervised(_run))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _run() -> None:
    from .cli.app import app

    app(prog_name="mkm")


if __name__ == "__main__":
    main()
