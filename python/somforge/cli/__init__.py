"""The ``somforge`` command.

``arguments`` declares the commands and imports no large library, so ``--help`` is fast. Each
command is the function ``run(args)`` of the module with its name.
"""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from importlib import import_module

from somforge._utils.extras import require_extra
from somforge.cli.arguments import make_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    args = make_parser().parse_args(argv)
    os.environ.pop(
        "MPLBACKEND", None
    )  # No command opens a window, and it may name an absent module.
    if isinstance(sys.stdout, io.TextIOWrapper) and args.command != "pak":
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with (
            require_extra("cli"),
            redirect_stdout(sys.stderr if _is_output_stdout(args) else sys.stdout),
        ):
            import_module(f"somforge.cli.commands.{args.command}").run(args)
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        print(f"somforge {args.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _is_output_stdout(args: Namespace) -> bool:
    with suppress(OSError):
        return "output" in args and os.path.samestat(os.stat(args.output), os.fstat(1))
    return False
