"""Checking the parameters that a user gave."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from gradwood._params.arguments import SharedArguments, declared_in
from gradwood._params.foreign_names import ADVICE, OURS, REMARKS
from gradwood._params.rules import BadParameter, suggestion

_TYPO = 0.84  # so alike is a misspelling, and not another library's name for something else
_BESIDE_DESCENT = {
    "learning_rate": "; give it to the optimizer, as in optimizer=gradwood.optim.Adam(0.01)",
    "alpha": "; use reg_lambda for an L2 penalty, or reg_alpha for L1",
    "C": "; use reg_lambda, which is 1 / (C × rows)",
    "max_iter": "; use epochs",
    "patience": "; use early_stopping_rounds",
}


def check_names(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise BadParameter(f"there is no parameter {name!r}{_hint(name, known)}")


def check_fit_names(names: Iterable[str], takes: Collection[str], params: Collection[str]) -> None:
    """Of an estimator that has those parameters."""
    for name in names:
        if name in takes:
            continue
        ours = name if name in params else OURS.get(name, "")
        if ours in params:
            hint = f"; give {ours} to the estimator"
        else:
            hint = f"; use {ours}" if ours in takes else _hint(name, takes)
        raise BadParameter(f"fit has no argument {name!r}{hint}")


def _hint(name: str, known: Collection[str]) -> str:
    if "epochs" in known and name in _BESIDE_DESCENT:
        return _BESIDE_DESCENT[name]
    if (ours := OURS.get(name)) in known:
        return f"; use {ours}{REMARKS.get(name, '')}"
    if ours in ("categorical", "missing"):
        return f"; give {ours} to Dataset"
    if ours in ("eval_set", "sample_weight", "sample_weight_eval_set", "offset", "init_model"):
        return f"; give {ours} to an estimator's fit"
    if name in ADVICE:
        return f"; {ADVICE[name]}"
    return "; this model has nothing like it" if ours else suggestion(name, known, _TYPO)


def explicit(params: Mapping[str, Any], kind: type[SharedArguments]) -> dict[str, Any]:
    """The parameters that are set, checked and as Python's own types."""
    declared = declared_in(kind)
    check_names(params, declared)
    given = {}
    for name, value in params.items():
        if not (isinstance(value, str) and value == "auto"):
            declared[name]["rule"].check(name, value)
            given[name] = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if given.get("max_depth") == -1:
        given["max_depth"] = None
    if isinstance(draws := given.get("random_state"), np.random.RandomState | np.random.Generator):
        given["random_state"] = int.from_bytes(draws.bytes(4), "little")
    return given
