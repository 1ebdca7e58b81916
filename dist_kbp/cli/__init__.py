"""The `dist-kbp` command. Results go to standard output, and progress and errors to standard error."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from dist_kbp.cli.display import printable
from dist_kbp.errors import KbpError

_COMMANDS = (
    "building",
    "publishing",
    "status",
    "submitting",
    "querying",
    "expanding",
    "correcting",
    "serving",
    "training",
    "modelling",
    "learning",
    "analysing",
    "supervising",
)


def main(arguments: Sequence[str] | None = None, check: Callable[[argparse.Namespace], None] | None = None) -> int:
    """`check` may refuse the options before the command runs."""
    parser = argparse.ArgumentParser(prog="dist-kbp", description="Turn a document collection into a knowledge base.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", dest="verb", metavar="COMMAND")
    for module in _COMMANDS:
        import_module(f"dist_kbp.cli.{module}").register(commands)
    options = parser.parse_args(arguments)
    resumes = vars(options).pop("verb") in ("extract", "expand", "train", "analyse")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    if options.version:
        from importlib.metadata import version

        print(f"dist-kbp {version('dist-kbp')}")
        return 0
    if "run" not in options:
        parser.print_help()
        return 2
    try:
        if check:
            check(options)
        code = options.run(options)
        sys.stdout.flush()
    except KbpError as error:
        print(f"dist-kbp: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\ndist-kbp: Stopped." + " The same command goes on from here." * resumes, file=sys.stderr)
        return 130
    except BrokenPipeError:  # As after `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"dist-kbp: {printable(str(error))}", file=sys.stderr)
        return 1
    return code or 0
