"""Finds the table in what people save: its separator, its header, and where its rows end."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

import pandas as pd

from sowcast.interfaces import InputError, Source, Table, log, names

Row: TypeAlias = tuple[int, list[str]]
"""A row's number in the file, and its cells."""

HEAD_ROWS = 100
"""How many rows are searched for the header."""
MOST_COLUMNS = 5000
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}

_KEYS: tuple[str, ...] = (*names.ID_NAMES, *names.ENVIRONMENT_NAMES, *names.MARKER_NAMES)
_KEYS += ("date", "doy", "time", "trait")
_QUOTED = re.compile(r'"[^"]*"')
_FIRST_CELLS = re.compile(r"(?:[^\t;,|]{0,60}.?){0,30}")
_SUMMARY = re.compile(r"\s*(grand )?(totals?|sum|mean|average)\W*", re.IGNORECASE)


def split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows of delimited text. A space stands for any run of spaces and tabs."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    for cells in reader:
        # A note may run over lines. One that holds whole rows began with a stray quote.
        if reader.line_num > number and _swallows_rows(cells, separator):
            raise csv.Error(f"a quote opens in row {number} and swallows the next")
        yield number, cells
        number = reader.line_num + 1


def _swallows_rows(cells: list[str], separator: str) -> bool:
    inner = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count(separator) >= max(1, len(cells) - 1) for line in inner)


def separator_of(lines: Sequence[str]) -> str:
    """The separator of a file's first lines, by CleverCSV where there is a choice."""
    lines = [line[:5000].strip("\r\n") for line in lines if line.strip()]
    if lines and (stated := re.match(r"sep=([\t;,|])", lines[0])):
        return stated[1]
    # Titles stand at the top, and a row of genotypes may have a million cells.
    lines = [_QUOTED.sub("q", line) for line in lines[:1] + lines[1:][-10:]]
    sample = "\n".join(_FIRST_CELLS.findall(line)[0] for line in lines)
    # In a single column, and beside semicolons, spaces are part of the names.
    spaced = all(" " in line and ";" not in line for line in lines)
    marks = [mark for mark in SEPARATORS if mark in sample and (spaced or mark != " ")]
    if len(marks) == 1 and all(marks[0] in line for line in lines):
        return marks[0]
    from clevercsv import Sniffer  # Importing it takes longer than reading most tables.

    dialect = Sniffer().sniff(sample, marks)
    return (dialect and dialect.delimiter) or "\t"


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, with either decimal mark."""
    return names.is_number(cell.strip().replace(",", "").replace(".", ""))


def span(cells: Sequence[str]) -> int:
    """The number of cells, without empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def padded(cells: list[str], width: int) -> list[str]:
    """So many cells, with empty ones at the end if there are too few."""
    return cells if len(cells) == width else [*cells, *[""] * width][:width]


def find_header(rows: Sequence[Row], source: Source) -> int:
    """Which of a file's first rows is the header, below any titles and comments.

    It is over half as full as most rows. Best is one that names a key, such as ``id``, and holds
    no number; else the first.
    """
    if not rows:
        raise InputError(f"{source} is empty. Export or copy it again.")
    table = [cells for _, cells in rows]
    # The corner above row names may be empty.
    filled = [len(cells) - cells[1:].count("") for cells in table]
    usual = sorted(filled)[3 * len(filled) // 4]
    ends = {k: table[k][:12] + table[k][-2:] for k in range(len(table)) if 2 * filled[k] > usual}
    first = next((k for k in ends if not table[k][0].startswith("#")), 0)
    worded = {k for k in ends if not any(map(is_number, ends[k]))}
    keyed = [k for k in ends if any(names.is_named(cell, _KEYS) for cell in ends[k])]
    # Below a full row of words, "hybrid" among numbers is a value and not a name.
    keyed = [k for k in keyed if k in worded or first not in worded or filled[k] > filled[first]]
    return max(keyed, key=lambda k: (k in worded, span(table[k])), default=first)


def with_corner(header: list[str], rows: Sequence[Row]) -> list[str]:
    """The header up to its last name, with an empty one first where R left it out."""
    header = header[: span(header)]
    if not rows or any(span(cells) != len(header) + 1 for _, cells in rows):
        return header
    firsts = [cells[0] for _, cells in rows]
    numbered = all(cell.isdecimal() for cell in firsts) and len(set(firsts)) == len(firsts)
    return header if names.is_named(header[0], _KEYS) and not numbered else ["", *header]


def table_of(rows: Iterable[Row], source: Source, separator: str = "") -> Table:
    """The table among the rows of a file or sheet."""
    filled = (row for row in rows if span(row[1]))
    head = list(islice(filled, HEAD_ROWS))
    top = find_header(head, source)
    number, header = head[top]
    if span(header) > MOST_COLUMNS:
        raise InputError(
            f"{source} has {span(header):,} columns, and a table may have {MOST_COLUMNS:,}. "
            "Is it a genotype file?"
        )
    body = [*head[top + 1 :], *filled]
    if top:
        source.notes.append(f"header in row {number}")
    if all(map(is_number, header[: span(header)])):
        raise InputError(f"{source} has no header: row {number} holds numbers. Name the columns.")
    header = with_corner(header, body[:HEAD_ROWS])
    if len(header) > 1:
        body = [row for row in body if not (row[1][0].startswith("#") and span(row[1]) == 1)]
    header, body = _with_units(header, _without_summary(body, source))
    return framed(header, body, source, separator)


def framed(header: Sequence[str], body: Sequence[Row], source: Source, separator: str) -> Table:
    """Rows under a header. Columns with neither a name nor values are left out."""
    width = len(header)
    _check_widths(width, body, source, separator)
    cells = pd.DataFrame(
        [padded(row, width) for _, row in body],
        index=[number for number, _ in body],
        columns=range(width),
        dtype=object,
    )
    kept = [k for k, name in enumerate(header) if name.strip() or cells[k].str.strip().any()]
    titles = [header[k].strip() or (f"column {k + 1}" if k != kept[0] else "") for k in kept]
    return Table(cells[kept].set_axis(titles, axis=1), str(source), semicolons=separator == ";")


def _check_widths(width: int, body: Sequence[Row], source: Source, separator: str) -> None:
    for number, cells in body:
        long, short = len(cells) > width and span(cells) > width, len(cells) < width
        if long or (short and (separator == " " or number == body[-1][0])):
            remedy = "The file may be truncated. If not, fill the row up with NA"
            if long:
                remedy = "Name every column, and put quotes around cells that hold the separator"
            raise InputError(
                f"{source}, row {number} has {span(cells) if long else len(cells)} cells, but the "
                f"header has {width}. {remedy}."
            )
    if short_rows := [number for number, cells in body if len(cells) < width]:
        log.warning(
            f"{source}: {len(short_rows):,} rows, from row {short_rows[0]}, have fewer cells than "
            "the header. Their last columns are read as empty."
        )


def _without_summary(body: list[Row], source: Source) -> list[Row]:
    """Without a last row of totals or means."""
    while body and is_summary(body[-1], source):
        body.pop()
    return body


def is_summary(row: Row, source: Source) -> bool:
    """Whether a row is headed like a total or a mean. If so, the log says that it is left out."""
    number, (first, *_) = row
    if summary := bool(_SUMMARY.fullmatch(first)):
        log.warning(f"{source}, row {number} is left out, as a summary: {first!r}.")
    return summary


def _with_units(header: list[str], body: list[Row]) -> tuple[list[str], list[Row]]:
    """Move a row of units into the header. It has words only above numbers, and names no line."""
    if len(body) < 2:
        return header, body
    units = {k: cell.strip("()[] ") for k, cell in enumerate(body[0][1][: len(header)])}
    units = {k: unit for k, unit in units.items() if not names.means_missing(unit)}
    for k, unit in units.items():
        below = [cells[k] for _, cells in body[1:HEAD_ROWS] if k < len(cells)]
        words = [
            cell for cell in below if not (is_number(cell) or names.means_missing(cell.strip()))
        ]
        if names.is_named(header[k], _KEYS) or is_number(unit) or words:
            return header, body
    bare = [k for k in units if not names.split_unit(header[k])[1]]
    header = [f"{name} ({units[k]})" if k in bare else name for k, name in enumerate(header)]
    return header, body[1:]
