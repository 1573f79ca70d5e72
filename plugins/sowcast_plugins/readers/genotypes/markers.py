"""The columns that describe markers, in any format: their places and their alleles."""

from __future__ import annotations

import re
from collections.abc import Sequence

import pandas as pd

from sowcast.interfaces import Floats, marker_table, names
from sowcast_plugins.readers.genotypes.grid import Grid

_CHROMOSOME = ("chromosome", "chrom", "chr")
_POSITION = ("position", "pos", "bp", "chrom_pos")
DESCRIPTIONS = (*_CHROMOSOME, *_POSITION, "ref", "alt", "counted", "alleles", "strand", "cm")
_THOUSANDS = re.compile(r"[,.\s](?=\d{3}\b)")


def described_markers(grid: Grid, header: Sequence[str], named: int) -> pd.DataFrame:
    """The markers of a grid with one in each row, from the columns before the calls."""

    def column(*spellings: str) -> list[str]:
        found = (k for k, name in enumerate(header) if names.is_named(name, spellings))
        return next(map(grid.label, found), [""] * len(grid.labels))

    stated = any(column("counted"))
    return marker_table(
        grid.label(named),
        chromosome=column(*_CHROMOSOME),
        position=positions([_THOUSANDS.sub("", cell) for cell in column(*_POSITION)]),
        counted=column("counted" if stated else "alt"),
        other=column("alt" if stated else "ref"),
        **genetic_positions(column("cm")),
    )


def names_gaps(grid: Grid, header: Sequence[str]) -> bool:
    """Whether a column of alleles has a dash beside another allele, as in ``A/-``."""
    columns = (grid.label(k) for k, name in enumerate(header) if names.is_named(name, ("alleles",)))
    return any(re.search(r"[ACGT+]/-|-/[ACGT+]", " ".join(set(cells))) for cells in columns)


def genetic_positions(cells: Sequence[str]) -> dict[str, Floats]:
    """The column ``cM`` of the markers, if these cells are a map: most files fill them with 0."""
    if len(set(cells)) < 2:
        return {}
    numbers = pd.to_numeric(pd.Series(cells, dtype=str).str.replace(",", "."), errors="coerce")
    return {"cM": numbers.where(numbers.abs() < 2**53).to_numpy(float)} if numbers.max() > 0 else {}


def positions(cells: Sequence[str] | pd.Series) -> pd.Series:
    """Positions in base pairs, and 0 for what is none."""
    numbers = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce")
    return numbers.where(numbers.between(0, 2**53) & (numbers % 1 == 0), 0).astype("int64")
