"""The reports of Diversity Arrays Technology."""

import re
from typing import Any

import attrs
from numpy.typing import NDArray

from sowcast.interfaces import (
    MISSING,
    InputError,
    Source,
    StoredGenotypes,
    marker_table,
    names,
)
from sowcast_plugins.readers.genotypes.grid import Grid, Layout, TextReader, look_up
from sowcast_plugins.readers.genotypes.markers import described_markers
from sowcast_plugins.readers.genotypes.numbers import from_numbers
from sowcast_plugins.readers.tables.layout import padded

_HEADER = re.compile(r"(?im)^\W*((allele|clone) ?id\b.*\bcall ?rate\b|marker ?id\b.*\bavgcountref)")
_STARS = re.compile(r"\W*?(\*\"?[,;\t] ?\"?){4}")
_NAMES = ("allele_id", "clone_id", "marker_name", "marker_id")
_LAST_LABELS = ("rep_avg", "reproducibility")
_CHANGE = re.compile(r"([ACGT])>([ACGT])")
_ONE_ROW = {"0": 0, "1": 2, "2": 1}
"""DArT writes 1 for the SNP allele's homozygote, and 2 for the heterozygote."""
_PRESENCE = {"0": 0, "1": 2}


@attrs.frozen(kw_only=True)
class Dart(TextReader):
    """DArTseq SNPs in one or two rows a marker, SilicoDArT presence (as dosage 2), DArTag doses."""

    name = "dart"

    def recognises(self, source: Source) -> bool:
        return bool(_STARS.match(source.head) or _HEADER.search(source.head))

    def read(self, source: Source) -> StoredGenotypes:
        layout = Layout.of(source, is_header=lambda cells: names.is_named(cells[0], _NAMES))
        header = layout.header[: _count_labels(layout, source)]
        grid = Grid(source, layout, len(header), self.options())
        markers, changes = grid.label(0), _changes(grid, header)
        if not (snp := bool(changes)) and names.is_named(header[0], ("marker_id",)):
            return self._doses(grid, layout, header)
        grid.refuse_numbers()
        paired = snp and not any(changes[::2])
        if paired:
            if len(changes) % 2 or not all(changes[1::2]):
                raise InputError(
                    f"{source}: the rows do not come in pairs, a reference allele and then its "
                    "SNP. The file may be truncated or sorted. Use the report as it was delivered."
                )
            markers, changes = markers[1::2], changes[1::2]
        source.notes.append(
            f"SNPs in {'two rows' if paired else 'one row'}" if snp else "SilicoDArT"
        )
        meanings = grid.meanings((_ONE_ROW if snp and not paired else _PRESENCE).__getitem__)
        codes = [MISSING if meaning is None else meaning for meaning in meanings]

        def decode(cells: NDArray[Any], _: slice) -> NDArray[Any]:
            scores = look_up(codes, cells)
            return look_up(_OF_PAIR, 4 * scores[::2] + scores[1::2]) if paired else scores

        found = [_CHANGE.search(change) for change in changes]
        alleles = {
            field: [change[group] if change else "" for change in found]
            for field, group in (("other", 1), ("counted", 2))
            if snp
        }
        return grid.stored(grid.columns, marker_table(markers, **alleles), False, decode)

    def _doses(self, grid: Grid, layout: Layout, header: list[str]) -> StoredGenotypes:
        """DArTag's header numbers the samples, and the row above names them. No allele is named."""
        lines = grid.columns
        if layout.above and all(map(str.isdecimal, lines)):
            lines = padded(layout.above[-1][1][len(header) :], len(lines))
        grid.source.notes.append("DArTag doses")
        markers = described_markers(grid, header, 0)
        return from_numbers(grid, lines, markers, False, self.options("copies"))


def _changes(grid: Grid, header: list[str]) -> list[str]:
    """The last column that spells changes, as ``12:A>G``, left empty for a reference allele."""
    for column, name in reversed(list(enumerate(header))):
        first = " ".join(cells[column] for cells in grid.labels[:20])
        if names.is_named(name, ("snp", "variant")) or _CHANGE.search(first):
            return ["" if "--" in cell else cell for cell in grid.label(column)]
    return []


_OF_PAIR = [{(2, 0): 0, (2, 2): 1, (0, 2): 2}.get(divmod(pair, 4), MISSING) for pair in range(16)]
"""The dosage, from the presence of the reference allele and of the SNP allele."""


def _count_labels(layout: Layout, source: Source) -> int:
    """The columns that describe markers have stars above them, or end with their repeatability."""
    ends = [
        column
        for _, cells in layout.above
        for column, cell in enumerate(cells)
        if cell.strip() == "*"
    ]
    ends = ends or [
        k for k, name in enumerate(layout.header[:99]) if names.is_named(name, _LAST_LABELS)
    ]
    if not ends:
        raise InputError(
            f"{source} looks like a DArT report, but has neither rows of * nor a column RepAvg or "
            "Reproducibility to show where the samples begin. Use the report as it was delivered."
        )
    return max(ends) + 1
