"""HapMap text, as TASSEL and GAPIT use it."""

import re
from typing import Literal

import attrs

from sowcast.interfaces import InputError, Source, StoredGenotypes, names, option
from sowcast_plugins.readers.genotypes.grid import Grid, Layout, TextReader
from sowcast_plugins.readers.genotypes.markers import described_markers, names_gaps
from sowcast_plugins.readers.genotypes.numbers import from_any

_HEADER = re.compile(r"(?im)^\W*rs\w*\W+alleles\W+chrom\w*\W+pos\w*\W+strand\W+assembly")
_LABELS = 11


@attrs.frozen(kw_only=True)
class HapMap(TextReader):
    """HapMap genotypes, with two letters a call or one IUPAC letter.

    The alleles come from the calls, because the ``alleles`` column often contradicts them.
    """

    name = "hapmap"

    coding: Literal["0/1/2", "-1/0/1", "0/1", "copies"] | None = option(
        None, "How calls count alleles, if they are numbers. Default: by the values."
    )

    def recognises(self, source: Source) -> bool:
        return bool(_HEADER.search(source.head))

    def read(self, source: Source) -> StoredGenotypes:
        layout = Layout.of(source, is_header=lambda cells: bool(_HEADER.match(" ".join(cells[:6]))))
        header = layout.header[:_LABELS]
        if not names.name_key(header[-1]).startswith("qc"):
            raise InputError(
                f"{source}: HapMap has {_LABELS} columns before the calls, from rs# to QCcode, but "
                f"column {len(header)} is {header[-1]!r}. Restore those that are lacking."
            )
        options = self.options(self.coding)
        grid = Grid(source, layout, _LABELS, options)
        markers = described_markers(grid, header, 0)
        return from_any(grid, grid.columns, markers, False, options, names_gaps(grid, header))
