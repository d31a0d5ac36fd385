"""The commands and their flags. Those of training follow from the declared parameters."""

import argparse
import json
from typing import Any, NoReturn

from gradwood import _core
from gradwood._params.arguments import declared_in
from gradwood._params.resolved import BoostParams, ForestParams, LinearParams, Params

KINDS: dict[str, type[Params]] = {
    "boosted": BoostParams,
    "forest": ForestParams,
    "linear": LinearParams,
}
PARAMETERS = {name for params in KINDS.values() for name in declared_in(params.declared)}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"gradwood: error: {' '.join(message.splitlines())}; see {self.prog} --help\n")


def _value(text: str) -> Any:
    """JSON, a list with commas, or a word."""
    try:
        return json.loads(
            {"none": "null", "true": "true", "false": "false"}.get(text.lower(), text)
        )
    except ValueError:
        return list(map(_value, text.split(","))) if "," in text and text[0] not in "[{" else text


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="gradwood", description="Gradient-boosted trees for tables as they come.")
    parser.add_argument("--version", action="version", version=f"gradwood {_core.version}")
    commands = parser.add_subparsers(dest="command", required=True)

    def add(name: str, summary: str, *files: str, output: str = "") -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        meanings = {
            "model": "a model file of Gradwood, XGBoost or LightGBM",
            "table": "a CSV, .xlsx, JSON Lines, Parquet or LibSVM file, or a Parquet folder",
        }
        for file in files:
            command.add_argument(file, help=meanings[file])
        if output:
            command.add_argument("--output", "-o", required=True, help=output)
        command.add_argument("--json", action="store_true", help="report as JSON")
        if "table" in files:
            _add_dialect(command)
            command.add_argument(
                "--offset", metavar="NAME", help="the column to add to the margins"
            )
        if len(files) == 2:
            command.add_argument("--n-jobs", type=int, metavar="N", help="the number of threads")
        return command

    results = "a CSV or Parquet file, or - for standard output"
    train = add("train", "Train a model on a table.", "table", output="the model file")
    predict = add("predict", "Predict each row of a table.", "model", "table", output=results)
    evaluate = add("evaluate", "Score a model on a table.", "model", "table")
    explain = add("explain", "Write each row's SHAP values.", "model", "table", output=results)
    add("inspect", "Describe a model.", "model")
    convert = add("convert", "Write a model in another format.", "model", output="the new file")
    for command in (train, evaluate):
        _add_names(command, "--target", "the column to predict, or several")
        command.add_argument("--weight", metavar="NAME", help="the column of the rows' weights")
        command.add_argument(
            "--group", metavar="NAME", help="the column of the rows' queries or groups"
        )
    for command in (predict, explain):
        _add_names(command, "--keep", "columns to copy to the output, such as ids")
    predict.add_argument("--margin", action="store_true", help="write the sums before the link")
    _add_names(evaluate, "--metric", "the scores; by default, that of the model's loss")
    convert.add_argument(
        "--to",
        choices=["gradwood", "xgboost", "onnx", "json"],
        help="by default, from the suffix: .gw, .ubj or .onnx",
    )
    convert.add_argument("--dtype", choices=["float32", "float64"], help="for ONNX")
    convert.add_argument(
        "--inexact",
        action="store_true",
        help="for XGBoost: write a model that will predict otherwise there",
    )
    _add_training(train)
    return parser


def _add_names(command: argparse.ArgumentParser, flag: str, meaning: str) -> None:
    command.add_argument(flag, nargs="+", action="extend", default=[], metavar="NAME", help=meaning)


def _add_dialect(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("text files")
    group.add_argument("--separator", help="between cells")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")
    group.add_argument("--thousands", choices=[".", ","], metavar="MARK", help="the other of those")
    group.add_argument("--skip-rows", type=int, metavar="N", help="the lines above the header")
    group.add_argument("--encoding", help="if not utf-8: such as cp1252 or utf-16")
    group.add_argument("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    group.add_argument(
        "--na-values",
        nargs="+",
        default=(),
        metavar="TEXT",
        help="more texts that stand for no value",
    )
    group.add_argument("--sheet", metavar="NAME", help="of a workbook; by default its first")


def _add_training(train: argparse.ArgumentParser) -> None:
    _add_names(train, "--ignore", "columns that are no features")
    _add_names(train, "--categorical", "columns to take as categories, whatever they look like")
    train.add_argument(
        "--missing",
        type=float,
        default="nan",
        metavar="NUMBER",
        help="a number that means a missing value",
    )
    train.add_argument(
        "--cache-dir", metavar="FOLDER", help="where to page a table that is too large for memory"
    )
    train.add_argument("--valid", metavar="TABLE", help="rows to score after each round")
    train.add_argument("--init-model", metavar="MODEL", help="a model to add rounds to")
    train.add_argument("--kind", choices=KINDS, default="boosted", help="of model")
    group = train.add_argument_group(
        "parameters", "A value is a number, a word, none, a list with commas, or JSON."
    )
    meanings: dict[str, str] = {}
    for kind in ("boosted", "linear", "forest"):
        note = "" if kind == "boosted" else f"With --kind {kind}. "
        for name, declared in declared_in(KINDS[kind].declared).items():
            meanings.setdefault(name, note + declared["meaning"])
    for name, meaning in meanings.items():
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=_value,
            default=argparse.SUPPRESS,
            metavar="VALUE",
            help=meaning.replace("%", "%%"),
        )
