"""What this installation can do."""

from typing import Any

from gradwood import _core


def build_info() -> dict[str, Any]:
    """The `version`, the `isa` in use, whether it has `openmp`, and the default `threads`."""
    return {
        "version": _core.version,
        "isa": _core.active_isa(),
        "openmp": _core.openmp,
        "threads": _core.default_threads(),
    }
