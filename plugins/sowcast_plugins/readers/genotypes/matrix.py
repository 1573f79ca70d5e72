"""Plain tables of genotypes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import attrs

from sowcast.interfaces import (
    InputError,
    MatrixOptions,
    Source,
    StoredGenotypes,
    coding,
    marker_table,
    names,
    some_of,
)
from sowcast_plugins.readers.genotypes.grid import Grid, Layout
from sowcast_plugins.readers.genotypes.markers import (
    DESCRIPTIONS,
    described_markers,
    genetic_positions,
    names_gaps,
)
from sowcast_plugins.readers.genotypes.numbers import from_any
from sowcast_plugins.readers.tables.layout import is_number, padded, span, split
from sowcast_plugins.readers.tables.workbook import Sheets

_KEYS = (*names.ID_NAMES, *names.MARKER_NAMES)
_PARENTAL = {"A", "B", "H", "AA", "AB", "BB"}
_CALLS = {"-1", "0", "1", "2", "NA", "", "AA", "CC", "GG", "TT"}


@attrs.frozen(kw_only=True)
class GenotypeTable(Sheets, MatrixOptions):
    """A table of dosages or letters, as text or a workbook, with lines in rows or in columns."""

    name = "genotype-table"
    reads = "genotypes"
    general = True

    def recognises(self, source: Source) -> bool:
        return True

    def read(self, source: Source) -> StoredGenotypes:
        layout = self._layout(source)
        header = layout.header
        if cross := _cross(layout, source, self):
            return cross
        named, labels = _label_columns(header)
        axiom = names.is_named(header[named], ("probeset_id",))
        # Axiom's -1 is a missing call, even in a file without a 2.
        options = attrs.evolve(self, coding=self.coding or "0/1/2") if axiom else self
        grid = Grid(source, layout, labels, options)
        rows = grid.label(named)
        if not names.is_named(header[named], _KEYS):
            _require_names(source, rows, grid.columns)
        # TASSEL heads its column of lines with the tag <Marker>.
        corner = "id" if header[named].casefold() == "<marker>" else header[named]
        described = any(names.is_named(name, DESCRIPTIONS) for name in header[:labels])
        in_rows = not described and coding.lines_in_rows(
            corner, rows, grid.columns, self, source.expected
        )
        source.notes.append(f"lines in {'rows' if in_rows else 'columns'}")
        if in_rows:
            lines, markers = rows, marker_table(grid.columns)
        else:
            lines, markers = grid.columns, described_markers(grid, header[:labels], named)
        if unused := [name for name in header[:labels] if names.is_named(name, coding.STATISTICS)]:
            source.notes.append(f"not read: {some_of(unused)}")
        return from_any(grid, lines, markers, in_rows, options, names_gaps(grid, header[:labels]))

    def _layout(self, source: Source) -> Layout:
        lines = None
        if self.is_workbook(source):
            text = [_joined(cells) for _, cells in self.rows(source)]
            lines = text.__iter__
        layout = Layout.of(source, lines)
        header = layout.header
        if names.is_named(header[-1], names.ID_NAMES) and not names.is_named(
            header[0], names.ID_NAMES
        ):
            return _last_column_first(layout)
        return layout


def _cross(layout: Layout, source: Source, options: MatrixOptions) -> StoredGenotypes | None:
    """R/qtl's table, if this is one. Rows of chromosomes and of cM lie between header and letters.

    They are empty in the first columns, which hold the IDs and the traits.
    """
    below = list(islice(layout.lines(), layout.top, layout.top + 6))
    if not any(line.lstrip('" ').startswith(layout.separator) for line in below):
        return None
    rows = [row for row in split(below, layout.separator) if span(row[1])]
    depth = next((k for k, (_, cells) in enumerate(rows) if cells[0].strip()), 0)
    if depth not in (1, 2):
        return None
    chromosomes = [cell.strip() for cell in rows[0][1]]
    labels = next(k for k, cell in enumerate(chromosomes) if cell)
    numbered = re.search(r"\d", "".join(chromosomes))
    if not numbered or _PARENTAL.isdisjoint(map(str.strip, rows[depth][1][labels:])):
        return None
    ids = [k for k, name in enumerate(layout.header[:labels]) if names.is_named(name, _KEYS)]
    if not ids and (labels > 1 or is_number(rows[depth][1][0])):
        raise InputError(
            f"{source} is a table of R/qtl without a column 'id'. Lines are never matched by "
            "position: add one before the markers."
        )
    grid = Grid(source, attrs.evolve(layout, top=layout.top + rows[depth][0] - 1), labels, options)
    source.notes.append("R/qtl")
    count, places = len(grid.columns), rows[1][1][labels:] if depth == 2 else []
    markers = marker_table(
        grid.columns,
        chromosome=padded(chromosomes[labels:], count),
        **genetic_positions(padded(places, count)),
    )
    return from_any(grid, grid.label(ids[0] if ids else 0), markers, True, options)


def _label_columns(header: Sequence[str]) -> tuple[int, int]:
    """Which column names the rows, and how many come before the calls."""
    # Row numbers, or the chromosome, may come before the names.
    late = not header[0] or names.is_named(header[0], DESCRIPTIONS)
    named = int(late and names.is_named("".join(header[1:2]), _KEYS))
    labels = named + 1
    while labels < len(header) and names.is_named(
        header[labels], (*DESCRIPTIONS, *coding.STATISTICS)
    ):
        labels += 1
    return named, labels


def _require_names(source: Source, rows: Sequence[str], columns: Sequence[str]) -> None:
    for place, found in ("row", columns), ("column", rows):
        if set(found) <= _CALLS and len(set(found)) < len(found):
            raise InputError(
                f"{source} has no IDs or no header: its first {place} holds calls "
                f"({some_of(found)}). Lines are never matched by position: add a header that "
                "names the markers, and a first column 'id'."
            )


def _joined(cells: Sequence[str]) -> str:
    return "\t".join('"{}"'.format(cell.replace('"', '""').replace("\n", " ")) for cell in cells)


def _last_column_first(layout: Layout) -> Layout:
    last = span(layout.header) - 1

    def lines() -> Iterator[str]:
        for _, cells in split(layout.lines(), layout.separator):
            yield _joined(cells[last : last + 1] + cells[:last] + cells[last + 1 :])

    header = [layout.header[last], *layout.header[:last]]
    return attrs.evolve(layout, lines=lines, separator="\t", header=header)
