"""DSSAT's weather files."""

import re

import attrs

from sowcast.interfaces import InputError, Reader, Source, Table
from sowcast_plugins.readers.tables.layout import Row, framed

_HEADER = re.compile(r"^@ *DATE\b", re.MULTILINE | re.IGNORECASE)
_MISSING = re.compile(r"-99\.?0*")
_LAST_YEAR = 2035
"""The latest year that DSSAT takes two digits for."""


@attrs.frozen(kw_only=True)
class Dssat(Reader):
    """DSSAT daily weather (.WTH)."""

    name = "dssat"
    reads = "weather"

    def recognises(self, source: Source) -> bool:
        return bool(_HEADER.search(source.head))

    def read(self, source: Source) -> Table:
        columns: dict[str, int] = {}
        days: list[tuple[int, dict[str, str]]] = []
        for number, line in enumerate(source.lines(), 1):
            line = line.partition("!")[0].rstrip(" \t\n\x1a")
            if line.startswith(("@", "*", "$")):
                words = re.finditer(r"[^@\s]+", line.upper()) if _HEADER.match(line) else ()
                columns = {word[0]: word.end() for word in words}
            elif line and columns:
                days.append((number, _cells(line, columns, f"{source}, row {number}")))
        header = list(dict.fromkeys(name for _, day in days for name in day)) or ["DATE"]
        body: list[Row] = [(number, [day.get(name, "") for name in header]) for number, day in days]
        header = ["SRAD (MJ/m2)" if name == "SRAD" else name for name in header]
        return framed(header, body, source, "")


def _cells(line: str, columns: dict[str, int], place: str) -> dict[str, str]:
    """A day's values. Each ends about where its name ends, and may be blank or have a flag."""
    cells = line.split()
    if len(cells) != len(columns):
        ends = list(columns.values())
        words = list(re.finditer(r"-?[\d.]+", line))
        under = [min(ends, key=lambda end: abs(end - word.end())) for word in words]
        astray = any(abs(end - word.end()) > 1 for end, word in zip(under, words, strict=True))
        if astray or len(set(under)) < len(under) or len(line) < ends[:4][-1]:
            raise InputError(
                f"{place}: the row is cut short, or its values are not under their names."
            )
        found = {end: word[0] for end, word in zip(under, words, strict=True)}
        cells = [found.get(end, "") for end in ends]
    date, *values = (re.sub(r"(?<=\d)[A-Za-z]$", "", cell.strip()) for cell in cells)
    if re.fullmatch(r"\d{4,5}", date):
        year = 2000 + int(date[:-3])
        date = f"{year if year <= _LAST_YEAR else year - 100}{date[-3:]}"
    values = ["" if _MISSING.fullmatch(value) else value for value in values]
    return dict(zip(columns, [date, *values], strict=True))
