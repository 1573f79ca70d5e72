"""Tables as CSV or Excel files, in which text stays text."""

from __future__ import annotations

import gzip
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sowcast.data.text.formulas import guard_formula
from sowcast.errors import InputError
from sowcast.runtime.disk import is_stream, whole_file

EXCEL_ROWS = 1_048_575
_ROWS_AT_ONCE = 50_000
_WRITTEN = (".csv", ".tsv", ".txt", ".gz", ".xlsx")
_NOT_WRITTEN = (".xls", ".ods", ".parquet", ".json", ".zip", ".bz2", ".xz", ".xlsx.gz")


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: Path | str) -> int:
    """Write a table, or its blocks of rows, without the index and whole or not at all.

    Parameters
    ----------
    table
        A DataFrame, or several with the same columns.
    path
        Its ending decides the format: ``.xlsx``, ``.tsv`` or else CSV, and gzipped after
        ``.gz``.

    Returns
    -------
    int
        The number of rows written.

    Examples
    --------
    >>> write_table(pd.DataFrame({"id": ["B73"], "gebv": [1.5]}), "lines.csv")
    1
    >>> Path("lines.csv").read_text().split()
    ['id,gebv', 'B73,1.5']
    """
    blocks = [table] if isinstance(table, pd.DataFrame) else table
    name = Path(path).name.lower()
    if name.endswith(_NOT_WRITTEN):
        raise InputError(
            f"{Path(path).name}: tables are written as .csv, .tsv, .csv.gz or .xlsx. Choose one."
        )
    if name.endswith(".xlsx"):
        return _write_workbook(blocks, path)
    rows = 0
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with (
        whole_file(path) as draft,
        # /dev/stdout may lead to a file that the shell is adding to.
        draft.open("ab" if is_stream(draft) else "wb") as file,
        gzip.GzipFile("", "wb", 4, file, mtime=0) if name.endswith(".gz") else file as stream,
    ):
        for number, block in enumerate(blocks):
            if not number:
                stream.write(_as_lines(pd.DataFrame([block.columns]), separator))
            for first in range(0, len(block), _ROWS_AT_ONCE):
                stream.write(_as_lines(block.iloc[first : first + _ROWS_AT_ONCE], separator))
            rows += len(block)
    return rows


def has_table_ending(path: Path) -> bool:
    """Whether a name ends as those of tables do, which ``by_0.4`` does not."""
    return path.name.lower().endswith(_WRITTEN + _NOT_WRITTEN)


def _write_workbook(blocks: Iterable[pd.DataFrame], path: Path | str) -> int:
    from xlsxwriter import Workbook

    contents = io.BytesIO()
    with Workbook(contents, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        rows = _fill(sheet, blocks)
        sheet.set_row(0, cell_format=book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        sheet.autofit()
    with whole_file(path) as draft:
        draft.write_bytes(contents.getvalue())
    return rows


def _fill(sheet: Any, blocks: Iterable[pd.DataFrame]) -> int:
    first = 1
    for block in blocks:
        if first - 1 + len(block) > EXCEL_ROWS:
            raise InputError(f"Excel cannot hold over {EXCEL_ROWS:,} rows. Write a .csv file.")
        for column, (name, cells) in enumerate(block.items()):
            sheet.write_string(0, column, _as_string(str(name)))
            rows = np.flatnonzero(cells.notna()).tolist()
            for row, cell in zip(rows, cells.dropna(), strict=True):
                if isinstance(cell, int | float):
                    sheet.write(first + row, column, cell)
                else:
                    sheet.write_string(first + row, column, _as_string(str(cell)))
        first += len(block)
    return first - 1


def _as_string(text: str) -> str:
    """A string cell is never a formula. Only an apostrophe, which reading takes, needs a guard."""
    text = text.encode(errors="replace").decode()
    return guard_formula(text) if text.startswith("'") else text


def _as_lines(table: pd.DataFrame, separator: str) -> bytes:
    """Each distinct value is worded once, which is several times faster than ``to_csv``."""
    columns = []
    for _, cells in table.items():
        codes, values = pd.factorize(cells)
        if cells.dtype == np.float64:
            words = list(map(repr, values.tolist()))
        elif cells.dtype.kind == "f":
            words = list(map(str, values.to_numpy()))
        else:
            words = [_as_cell(text) for text in values.astype(str).tolist()]
        columns.append(np.array([*words, ""], object)[codes].tolist())
    text = "\n".join(map(separator.join, zip(*columns, strict=True))) + "\n"
    return text.encode(errors="replace")  # A file's name need not be UTF-8.


def _as_cell(text: str) -> str:
    """Semicolons are quoted too: where they separate cells, one could start a formula."""
    text = guard_formula(text)
    return '"' + text.replace('"', '""') + '"' if re.search('[",;\t\r\n]', text) else text
