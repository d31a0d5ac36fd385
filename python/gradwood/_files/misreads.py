"""What DuckDB reads from a text file without complaint, although it would train badly."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from gradwood._files.table_file import TableFile, quoted, tidied

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_SPELLINGS = (
    rf"\d{{1,4}}[-/. ]+(\d{{1,2}}|{_MONTH})[-/., ]+\d{{1,4}}",
    rf"{_MONTH}[- ]\d{{1,2}}(st|nd|rd|th)?[-, ]+\d{{2,4}}",
    rf"\d{{1,2}}(st|nd|rd|th) {_MONTH},? \d{{4}}",
)
_DATE = rf"(?i)\W*(\w+,? )?({'|'.join(_SPELLINGS)})([ T,].*)?"
_SIGNS = r"[\s\pZ']*[-+−(]?([$€£¥]|[A-Z]{3} )?[\s\pZ]*[-+−]?"
_NUMBER = _SIGNS + r"[.,]?\d[\d.,'\x{2019}\s\pZ]*([eE][-+]?\d+)?[^\d]{0,5}"


def expressions_for(
    file: TableFile, names: Collection[str], declared: Collection[str]
) -> dict[str, str]:
    """How to read each column. `declared` ones are categories, whatever they look like."""
    expressions = {name: quoted(name) for name in names}
    if not file.is_text:
        return expressions
    for name in names:
        _check_dates(file, name)
        if file.types[name] == "VARCHAR":
            expressions[name] = tidied(name)
    texts = [name for name in names if file.types[name] == "VARCHAR" and name not in declared]
    counts = ", ".join(
        f"[count({x}), count_if(lower({x}) IN ('true', 'false')), count_if(regexp_full_match({x}, "
        f"$date)), count_if(regexp_full_match({x}, $number))]"
        for x in map(tidied, texts)
    )
    found = file.rows(f"SELECT {counts} FROM cells", date=_DATE, number=_NUMBER)[0] if texts else []
    for name, (cells, truths, dates, numbers) in zip(texts, found, strict=True):
        if truths == cells:
            expressions[name] = f"{tidied(name)}::BOOLEAN"
        elif cells and 2 * max(dates, numbers) > cells:
            raise misread(
                file,
                name,
                "dates" if 2 * dates > cells else "numbers",
                f", or pass --categorical {name}",
            )
    return expressions


def misread(file: TableFile, name: str, wanted: str, other_fix: str = "") -> ValueError:
    column = quoted(name)
    text = (
        f"replace({column}, '.', '_').replace(',', '.')" if file.dialect.decimal == "," else column
    )
    is_bad = (
        f"try_cast({text} AS DOUBLE) IS NULL"
        if wanted == "numbers"
        else f"NOT regexp_full_match({column}, $date)"
    )
    numbered = f"SELECT row_number() OVER () AS place, {column}, {is_bad} AS is_bad FROM cells"
    row, cell, _ = file.rows(
        f"FROM ({numbered}) t(place, cell, is_bad) WHERE cell IS NOT NULL ORDER BY is_bad DESC, "
        "place LIMIT 1",
        **({} if wanted == "numbers" else {"date": _DATE}),
    )[0]
    if wanted != "numbers":
        fix = "mend it, or give the dates' form with --date-format, as in '%d %b %Y'"
    elif re.fullmatch(r"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*", cell) and file.dialect.decimal != ",":
        fix = "for a decimal comma pass --decimal ',', or save it without thousands separators"
    else:
        fix = (
            "mend such cells, save numbers without units or thousands separators, or pass "
            "--skip-rows if a title precedes the header"
        )
    return ValueError(
        f"column {name!r} of {file.name!r} should hold {wanted}, but row {row} below the header "
        f"has {cell!r}; {fix}{other_fix}"
    )


def check_for_totals(file: TableFile, name: str, labels: Any) -> None:
    """A spreadsheet's row of totals would outweigh all the others."""
    if not file.is_text or file.types[name] not in ("BIGINT", "DOUBLE"):
        return
    values = np.asarray(labels, dtype=np.float64)
    last, others = values[-1:].sum(), np.nan_to_num(values[:-1])
    is_total = np.count_nonzero(others) >= 10 and np.isclose(last, others.sum(), 1e-4, 0)
    if is_total and abs(last) > abs(others).max():
        raise ValueError(
            f"the last row of {file.name!r} has the total of {name!r}, {last:.10g}; remove that row"
        )


def _check_dates(file: TableFile, name: str) -> None:
    """DuckDB picks one of the orders that fit, without a word."""
    form = file.date_formats.get(file.types[name], "")
    if not form or form.startswith("%Y") or file.dialect.date_format is not None:
        return
    column = quoted(name)
    last_day, example = file.rows(
        f"SELECT max(day({column})), strftime(min({column}), $form) FROM cells", form=form
    )[0]
    if "%y" in form or last_day <= 12:
        raise ValueError(
            f"column {name!r} of {file.name!r} has dates such as {example!r}, whose order of day, "
            "month and year is unclear; "
            f"give it with --date-format, as in {form!r}"
        )
