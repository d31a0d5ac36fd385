"""XGBoost's global settings. They are kept for scripts to read back, and nothing here logs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gradwood.xgboost._errors import Lacking

_settings: dict[str, Any] = {"verbosity": 1, "nthread": 0, "use_rmm": False}


def get_config() -> dict[str, Any]:
    return dict(_settings)


def set_config(**settings: Any) -> None:
    if unknown := settings.keys() - _settings.keys():
        raise Lacking(f"the setting {min(unknown)!r}")
    _settings.update({name: value for name, value in settings.items() if value is not None})


@contextmanager
def config_context(**settings: Any) -> Iterator[None]:
    before = get_config()
    set_config(**settings)
    try:
        yield
    finally:
        set_config(**before)
