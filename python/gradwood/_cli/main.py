"""Running a command, and reporting its result or its error."""

import json
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gradwood._cli.arguments import make_parser
from gradwood._interchange.json_export import strict


def main(arguments: Sequence[str] | None = None) -> int:
    options = make_parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default")
            warnings.showwarning = lambda message, *_: _complain(f"warning: {message}")
            from gradwood._cli import commands

            report = getattr(commands, options.command)(options)
    except KeyboardInterrupt:
        _complain("interrupted; nothing was written")
        return 130
    except BrokenPipeError:
        return 141
    except (ValueError, TypeError, OSError, ModuleNotFoundError, MemoryError) as error:
        _complain(f"error: {str(error) or 'out of memory'}")
        return 1
    stream = sys.stderr if _is_standard_output(getattr(options, "output", "")) else sys.stdout
    print(json.dumps(strict(report)) if options.json else _as_text(report), file=stream)
    return 0


def _is_standard_output(path: str) -> bool:
    with suppress(OSError):
        return path == "-" or os.path.samestat(Path(path).stat(), os.fstat(1))
    return False


def _complain(message: str) -> None:
    print(f"gradwood: {' '.join(message.splitlines())}", file=sys.stderr)


def _as_text(report: dict[str, Any], indent: str = "") -> str:
    def shown(value: Any) -> str:
        if isinstance(value, dict) and value:
            return "\n" + _as_text(value, indent + "  ")
        return f" {value:.6g}" if isinstance(value, float) else f" {value}"

    return "\n".join(f"{indent}{name}:{shown(value)}" for name, value in report.items())
