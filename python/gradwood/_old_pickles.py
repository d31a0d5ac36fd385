"""Pickles of format 2 name private classes, whose fields the estimators now keep in dicts.

Importing this module lets `pickle` find something under each of those names.
"""

import sys
from types import ModuleType
from typing import Any

from gradwood._api.cv import CrossValidation


class _Fields(dict[str, Any]):
    def __setstate__(self, state: dict[str, Any]) -> None:
        self.update(state)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


_MODULES: dict[str, dict[str, type]] = {
    "gradwood._training": {},
    "gradwood._training.cv": {"CrossValidation": CrossValidation},
    "gradwood._training.descent": {"Position": _Fields},
    "gradwood._training.forest": {"OutOfBag": _Fields},
    "gradwood._training.linear": {"Learnt": _Fields},
    "gradwood._training.standardise": {"Moments": _Fields},
}
for _path, _classes in _MODULES.items():
    sys.modules[_path] = ModuleType(_path)
    vars(sys.modules[_path]).update(_classes)
