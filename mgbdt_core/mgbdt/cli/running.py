"""Run a command, and turn whatever goes wrong into one line."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from mgbdt.cli.arguments import UsageError, build_parser
from mgbdt.errors import MGBDTError, import_extra


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status: 0, or 1 for a failure, 2 for wrong usage, 3 for drift and 130 for Ctrl-C."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            options = build_parser().parse_args(argv)
            status: int = _command(options.command)(options) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        _say("error", "Interrupted.")
        return 130
    except BrokenPipeError:  # As in `mgbdt predict ... | head`. Python flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("MGBDT_TRACEBACK"):
            raise
        _say("error", _describe(error))
        return 2 if isinstance(error, UsageError) else 1
    return status


def _command(name: str) -> Any:
    if name in ("plugins", "schema"):
        return getattr(import_module("mgbdt.cli.listing"), name)
    for library in ("pandas", "pyarrow"):
        import_extra(library, "Reading tables", "pandas pyarrow")
    module = {"impute": "imputing", "regularize": "regularizing"}.get(name, "commands")
    return getattr(import_module(f"mgbdt.cli.{module}"), name)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MGBDTError | OSError | ValueError):
        return str(error)
    return f"{type(error).__name__}: {error} (Set MGBDT_TRACEBACK=1 to see where.)"


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say("warning", str(message))


def _say(level: str, message: str) -> None:
    line = " ".join(part.strip() for part in message.splitlines())
    print(f"mgbdt: {level}: {line}", file=sys.stderr)
