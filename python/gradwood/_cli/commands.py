"""What each command does. It takes the parsed flags, and returns what to report."""

from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gradwood import _core
from gradwood._api.model import Model, data_of, from_lightgbm, from_xgboost, load
from gradwood._api.train import fit_boosted, open_init_model
from gradwood._cli.arguments import KINDS, PARAMETERS
from gradwood._data.rows import Rows
from gradwood._fit.loop import Callbacks
from gradwood._fit.task import Task
from gradwood._forest import fit_forest
from gradwood._linear.fit import fit_linear
from gradwood._model.data import ModelData
from gradwood._model.names import output_names
from gradwood._params.resolved import BoostParams

Report: TypeAlias = dict[str, Any]
Results: TypeAlias = list[tuple[str, Any]]


def train(options: Namespace) -> Report:
    from gradwood._files.reading import read_dataset, read_like

    _check_output(options.output, options.table, options.valid)
    arguments = {name: value for name, value in vars(options).items() if name in PARAMETERS}
    if isinstance(text := arguments.get("text", []), str) and text != "auto":
        arguments["text"] = [text]
    params = KINDS[options.kind].of(arguments)
    dialect, roles = _dialect(options), _roles(options)
    must_be_whole = options.kind == "forest" or arguments.get("tree_method") in ("exact", "approx")
    start = open_init_model(_open(options.init_model)) if options.init_model else None
    data = read_dataset(
        options.table,
        dialect,
        roles,
        options.ignore,
        [
            *options.categorical,
            *(x for x in getattr(params, "text", None) or () if isinstance(x, str)),
        ],
        options.missing,
        options.cache_dir,
        must_be_whole=must_be_whole,
        start=start,
    )
    sets = {"valid": read_like(data, options.valid, dialect, roles)} if options.valid else {}
    if isinstance(params, BoostParams):
        model = Model(fit_boosted(data, sets, params, Callbacks(), start))
    else:
        model = Model(_train_other(options, data, sets, params))
    model.save(options.output)
    return {"output": options.output, "rows": len(data)} | _summary(model)


def predict(options: Namespace) -> Report:
    model = _open(options.model)

    def columns(X: Any, offset: Any) -> Results:
        results = model.predict(
            X, "margin" if options.margin else "response", offset=offset, n_jobs=options.n_jobs
        )
        is_single, classes = results.ndim == 1, model.classes
        if options.margin or classes is None or not (is_single or data_of(model).is_multiclass):
            name = "margin" if options.margin else "prediction"
            if is_single:
                return [(name, results)]
            return [
                (f"{name} {x}", v)
                for x, v in zip(output_names(data_of(model)), results.T, strict=True)
            ]
        shares = np.column_stack([1 - results, results]) if is_single else results
        return [
            ("prediction", classes[shares.argmax(axis=1)]),
            *((f"probability {x}", v) for x, v in zip(classes, shares.T, strict=True)),
        ]

    return _write(options, model, columns)


def explain(options: Namespace) -> Report:
    model = _open(options.model)

    def columns(X: Any, offset: Any) -> Results:
        values = model.explain(X, offset=offset, n_jobs=options.n_jobs)
        names = [
            *(f"shap {x}" if x in (*options.keep, "bias") else x for x in model.feature_names),
            "bias",
        ]
        if values.ndim > 2:
            names = [f"{x} for {output}" for output in output_names(data_of(model)) for x in names]
        return list(zip(names, values.reshape(len(values), len(names)).T, strict=True))

    return _write(options, model, columns)


def evaluate(options: Namespace) -> Report:
    from gradwood._files.reading import read_like

    model = data_of(_open(options.model))
    data = read_like(model, options.table, _dialect(options), _roles(options))
    params = BoostParams.of({"eval_metric": options.metric or "auto", "n_jobs": options.n_jobs})
    if model.params["objective"] not in _core.objective_names():
        params = params.inheriting(objective=_usual_objective(model))
    task = Task.of(params, data, None, model)
    labels = task.encode(data)
    objective, targets = task.engine_objective(labels), task.targets(data, labels)
    responses = model.responses(data, params.threads)
    metrics = options.metric or [objective.metric] + ["error"] * (model.classes is not None)
    return {"rows": len(data)} | {
        name: objective.score(name, targets, responses.T) for name in metrics
    }


def inspect(options: Namespace) -> Report:
    model = _open(options.model)
    schema = data_of(model).schema
    gains = {} if data_of(model).engine.is_linear else model.importance()
    total = sum(gains.values()) or 1
    derived = Counter(i for each in schema.derived for _ in each.features() for i in each.sources)
    features = {
        name: {"kind": schema.kinds[i].name.lower()}
        | ({"categories": len(schema.categories[i])} if i in schema.categories else {})
        | ({"derived": derived[i]} if i in derived else {})
        | ({"share of gain": gains[name] / total} if gains else {})
        for i, name in enumerate(schema.names)
    }
    return _summary(model) | {"features": features, "params": model.params}


def convert(options: Namespace) -> Report:
    _check_output(options.output, options.model)
    form = options.to or {".gw": "gradwood", ".ubj": "xgboost", ".onnx": "onnx"}.get(
        Path(options.output).suffix.lower()
    )
    if form is None:
        raise ValueError(
            f"the suffix of {options.output!r} does not say which format; pass --to gradwood, "
            "xgboost, onnx or json"
        )
    if options.dtype and form != "onnx":
        raise ValueError("--dtype applies only to ONNX")
    if options.inexact and form != "xgboost":
        raise ValueError("--inexact applies only to XGBoost")
    write = getattr(_open(options.model), "save" if form == "gradwood" else f"to_{form}")
    write(
        options.output,
        *filter(None, [options.dtype]),
        **({"exact": False} if options.inexact else {}),
    )
    return {"output": options.output, "format": form}


def _open(path: str) -> Model:
    with Path(path).open("rb") as file:
        start = file.read(4)
    if start == b"tree":
        return from_lightgbm(path)
    if start.startswith(b"{"):
        return from_xgboost(path)
    return load(path)


def _usual_objective(model: ModelData) -> str:
    """To score a model whose own loss is not built in."""
    if model.classes is None:
        return "squared_error"
    return "softmax" if model.is_multiclass else "logistic"


def _train_other(options: Namespace, data: Rows, sets: dict[str, Rows], params: Any) -> ModelData:
    if options.init_model or (sets and options.kind == "forest"):
        raise ValueError(
            f"--kind {options.kind} takes no {'--init-model' if options.init_model else '--valid'}"
        )
    if options.kind == "linear":
        return fit_linear(data, sets, params, Callbacks()).model
    if options.group or options.offset:
        raise ValueError("--kind forest takes no --group or --offset")
    return fit_forest(data, params, Callbacks())[0]


def _dialect(options: Namespace) -> Any:
    from gradwood._files.dialect import Dialect

    return Dialect(**{field.name: getattr(options, field.name) for field in fields(Dialect)})


def _roles(options: Namespace) -> Any:
    from gradwood._files.reading import Roles

    return Roles(options.target, options.weight, options.group, options.offset)


def _check_output(output: str, *inputs: str | None) -> None:
    """Before the work, and not after it."""
    path = Path(output)
    if path.is_dir():
        raise ValueError(f"cannot write {output!r}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {output!r}: its folder does not exist")
    if path.exists() and any(Path(x).exists() and path.samefile(x) for x in inputs if x):
        raise ValueError(f"--output {output!r} is an input, which would be lost; give another name")


def _write(options: Namespace, model: Model, columns: Callable[[Any, Any], Results]) -> Report:
    from tqdm import tqdm

    from gradwood._files.reading import read_batches
    from gradwood._files.writing import write_batches

    def batches() -> Iterator[Results]:
        with tqdm(unit="row", delay=2, disable=None) as bar:
            for X, kept, offset in read_batches(
                data_of(model), options.table, _dialect(options), options.keep, options.offset
            ):
                yield [*kept.items(), *columns(X, offset)]
                bar.update(X.shape[0])

    _check_output(options.output, options.table, options.model)
    return {"output": options.output, "rows": write_batches(batches(), options.output)}


def _summary(model: Model) -> Report:
    scores = {
        f"{name} {metric}": values[: model.n_rounds][-1]
        for name, metrics in model.history.items()
        for metric, values in metrics.items()
        if model.n_rounds
    }
    classes = {} if model.classes is None else {"classes": model.classes.tolist()}
    counts = {
        "rounds": model.n_rounds,
        "trees": model.n_trees,
        "features": len(model.feature_names),
    }
    return {"objective": model.params["objective"]} | classes | counts | scores
