"""The commands and their options."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from mgbdt.errors import MGBDTError
from mgbdt.estimators.config import estimator_kinds

_COLUMNS: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMNS"}


class FeatureRole(NamedTuple):
    """An option of `fit` that sets the estimator's parameter of the same name to a column."""

    help: str
    holds_labels: bool = False
    """Whether the column is read as it is written, even if it looks like numbers."""
    estimator: str | None = None
    """The kind of estimator that it implies."""


FEATURE_ROLES = {
    "subject": FeatureRole("names the customer, patient or the like", holds_labels=True),
    "time": FeatureRole("holds dates or numbers, and new rows come later"),
    "exposure": FeatureRole("predict a rate times this column", estimator="regressor"),
    "query": FeatureRole("rank the rows that share this column's value", True, "ranker"),
}


class RelatedFile(NamedTuple):
    """One `--related` option."""

    name: str
    path: Path
    settings: dict[str, str]


class UsageError(MGBDTError):
    """The options are wrong, or don't go together."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See '{self.prog} --help'.")


def build_parser() -> ArgumentParser:
    parser = _Parser(prog="mgbdt", description="Learn from CSV and Parquet tables with trees.")
    parser.add_argument("--version", action="version", version=f"mgbdt {version('mgbdt')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, model: str = "a file that fit wrote") -> ArgumentParser:
        epilog = "COLUMNS are names with commas between them. Such an option may be repeated."
        own = commands.add_parser(name, help=summary, description=summary, epilog=epilog)
        if model:
            own.add_argument(
                "model", type=Path, nargs="?" if name == "impute" else None, help=model
            )
        _add_table(own)
        if name not in ("impute", "regularize"):
            joining = ",on=COLUMNS,time=COLUMN,delay=1D" * (name == "fit")
            own.add_argument(
                "--related",
                type=_related,
                action="append",
                default=[],
                metavar=f"NAME=FILE{joining}",
                help="another table, such as a log of orders; repeat it for several",
            )
        return own

    fit = command("fit", "Train a model and save it.", model="")
    fit.add_argument("-o", "--output", type=Path, required=True, help="the model file to write")
    _add_targets(fit)
    fit.add_argument("--group", metavar="COLUMN", help="rows that inner splits keep together")
    for name, role in FEATURE_ROLES.items():
        fit.add_argument(f"--{name}", metavar="COLUMN", help=role.help)
    fit.add_argument("--categorical", help="categories that look like numbers", **_COLUMNS)
    fit.add_argument("--config", type=Path, help="a TOML, JSON or YAML file; options override it")
    fit.add_argument(
        "--estimator",
        choices=sorted(estimator_kinds()),
        help="by default, what the target suggests",
    )
    fit.add_argument("--preset", help="one of those that `mgbdt plugins` lists")
    fit.add_argument("--seed", type=int, help="makes the fit repeatable")

    predict = command("predict", "Write a prediction for each row.")
    _add_output(predict)
    predict.add_argument("--offset", metavar="COLUMN", help="needed if fit had one")
    predict.add_argument("--probabilities", action="store_true", help="add one for each class")
    predict.add_argument(
        "--quantiles", type=_numbers, metavar="0.1,0.9", help="add these quantiles of the target"
    )
    predict.add_argument(
        "--interval", type=float, metavar="0.8", help="add bounds that hold this share of targets"
    )
    predict.add_argument(
        "--times", type=_numbers, metavar="12,24", help="add survival and incidences at these times"
    )

    explain = command("explain", "Write each column's share in each row's prediction.")
    _add_output(explain)
    explain.add_argument("--raw", action="store_true", help="explain the score before its link")

    reasons = command("reasons", "Write the columns that count most against each row.")
    _add_output(reasons)
    reasons.add_argument(
        "--adverse", required=True, help="the class that is bad news; for a number, high or low"
    )
    reasons.add_argument("--top", type=int, default=4, help="the most reasons for one row")

    transform = command("transform", "Write each row's learned representation.")
    _add_output(transform)
    transform.add_argument("--layer", type=int, help="counted from 0; by default the last hidden")

    about = "an imputer or an autoencoder; by default, one is fitted to the table"
    impute = command("impute", "Write the table with its missing values filled.", about)
    _add_output(impute)
    impute.add_argument("--categorical", help="categories that look like numbers", **_COLUMNS)
    impute.add_argument("--seed", type=int, help="makes the fit repeatable")

    _add_targets(command("evaluate", "Print a model's scores on a table, as JSON."))
    update = command("update", "Teach a model recent rows, and save it as a new model.")
    update.add_argument("-o", "--output", type=Path, required=True, help="the model file to write")
    update.add_argument("--target", help="what the model predicts", **_COLUMNS)
    update.add_argument("--weight", metavar="COLUMN", help="how much each row counts")
    drift = command("drift", "Print the columns that have moved. If any has, exit with status 3.")
    drift.add_argument(
        "--min-effect",
        type=float,
        default=0.0,
        metavar="SIZE",
        help="ignore a column that changes the predictions by less than this on average",
    )
    report = command("report", "Write a page on how a model was built and how it does on a table.")
    report.add_argument("-o", "--output", type=Path, required=True, help="the .html file to write")
    _add_targets(report)
    about = "a file of ours, XGBoost's (.json, .ubj), LightGBM's (.txt) or CatBoost's"
    edit = command(
        "regularize", "Correct a model's leaves, save it, and print what changed.", about
    )
    edit.add_argument(
        "-o", "--output", type=Path, required=True, help="a file of ours, or of the model's library"
    )
    edit.add_argument(
        "-r",
        "--regularizer",
        action="append",
        required=True,
        help="a name, or a JSON object with a kind; repeat it for several that must all hold",
    )
    edit.add_argument("--target", nargs=1, metavar="COLUMN", help="what the model predicts")
    edit.add_argument("--group", help="each row's group, for balance and parity", **_COLUMNS)
    edit.add_argument("--weight", metavar="COLUMN", help="how much each row counts")
    edit.add_argument("--offset", metavar="COLUMN", help="a known part of each row's score")
    edit.add_argument("--test", type=Path, help="held-out rows to report on, laid out as the table")

    terms = commands.add_parser("terms", help="Write an additive model's tables.")
    terms.add_argument("model", type=Path, help="a file that fit wrote with --preset additive")
    _add_output(terms)
    commands.add_parser("plugins", help="List the installed plugins.")
    commands.add_parser("schema", help="Print the JSON Schema of config files.")
    return parser


def _add_table(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="a CSV file with a header row, or Parquet")
    parser.add_argument("--drop", help="leave these out", **_COLUMNS)
    parser.add_argument("--id", help="leave these out, and copy them to output rows", **_COLUMNS)
    csv = parser.add_argument_group("reading CSV")
    csv.add_argument("--skip", type=_count, default=0, metavar="N", help="lines above the header")
    csv.add_argument(
        "--delimiter",
        type=lambda text: text.replace(r"\t", "\t"),
        help=r"by default, whichever of , ; | and \t fits",
    )
    marks = csv.add_mutually_exclusive_group()
    mark: dict[str, Any] = {"action": "store_const", "dest": "decimal"}
    marks.add_argument("--decimal-comma", const=",", help="1,5 is one and a half", **mark)
    marks.add_argument("--decimal-point", const=".", help="1,500 is fifteen hundred", **mark)
    csv.add_argument(
        "--encoding", type=_encoding, default="utf-8", help="such as cp1252, utf-16 or shift_jis"
    )


def _add_targets(parser: ArgumentParser) -> None:
    parser.add_argument("--target", help="what to predict; for intervals, LOWER,UPPER", **_COLUMNS)
    parser.add_argument("--event", metavar="COLUMN", help="1 if the target was seen, 0 if censored")
    parser.add_argument("--cause", metavar="COLUMN", help="the kind of event, or 0 if censored")
    parser.add_argument("--entry", metavar="COLUMN", help="when each row came under observation")
    parser.add_argument("--offset", metavar="COLUMN", help="a known part of each row's score")
    parser.add_argument("--weight", metavar="COLUMN", help="how much each row counts")
    parser.add_argument(
        "--exact-labels", action="store_true", help="Yes, yes and NA are three classes"
    )


def _add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, help="a .csv, .tsv or .parquet file; by default, print CSV"
    )
    parser.add_argument(
        "--text",
        choices=["guarded", "exact", "excel"],
        default="guarded",
        help="guarded puts ' before text that a spreadsheet would run as a formula; exact changes "
        'nothing; excel writes ="007", so that no text becomes a number or a date there',
    )


def _related(text: str) -> RelatedFile:
    first, *rest = re.split(",(on|time|delay|categorical)=", text)
    name, _, path = first.partition("=")
    if not (name and path) or len(set(rest[::2])) < len(rest[::2]):
        raise ArgumentTypeError(f"give NAME=FILE and then each setting once, not {text!r}")
    return RelatedFile(name, Path(path), dict(zip(rest[::2], rest[1::2], strict=True)))


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"give numbers with commas between them, not {text!r}") from None


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is no text encoding; try utf-8 or cp1252") from None
    return name


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"give a number of lines, not {text!r}")
    return int(text)
