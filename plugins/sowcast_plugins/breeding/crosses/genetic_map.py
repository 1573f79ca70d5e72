"""Where the markers lie, in Morgans."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

import sowcast
from sowcast.interfaces import Floats, Genotypes, Indices, InputError, Mask, log

_UNPLACED = ("", "0", "u", "un", "unk", "unknown", "chr0", "chrun")
_LENGTHS = 10, 2000
"""The cM between which the longest chromosome of any real map lies."""


@attrs.frozen(eq=False)
class GeneticMap:
    """A walk along the chromosomes. A marker without a place is a chromosome of its own."""

    order: Indices
    """Every marker of the genotypes."""
    morgans: Floats
    """The distance of each from the one before, which is infinite at a chromosome's start."""
    unplaced: Mask
    """In the order of the genotypes."""
    source: str

    @classmethod
    def of(cls, markers: pd.DataFrame, source: str) -> GeneticMap:
        """From a ``name``, ``chromosome`` and ``cM`` for each marker of the genotypes."""
        unplaced = markers["chromosome"].fillna("").astype(str).str.casefold().isin(_UNPLACED)
        markers = markers.reset_index(drop=True).assign(cM=markers["cM"].mask(unplaced).to_numpy())
        walk = markers.sort_values(["chromosome", "cM", "name"])
        chromosomes = walk.groupby("chromosome", dropna=False)["cM"]
        longest = (chromosomes.max() - chromosomes.min()).max()
        if longest > _LENGTHS[1] or (longest < _LENGTHS[0] and chromosomes.count().max() > 10):
            unit = "base pairs" if longest > _LENGTHS[1] else "Morgans"
            raise InputError(
                f"{source}: the longest chromosome spans {longest:,.6g}, so the positions seem to "
                f"be {unit}. Give a --map with positions in cM."
            )
        morgans = chromosomes.diff().fillna(np.inf).to_numpy() / 100
        return cls(walk.index.to_numpy(), morgans, markers["cM"].isna().to_numpy(), source)

    def chromosomes(self) -> Iterator[tuple[Indices, Floats]]:
        """The markers of each that has several, with their Morgans from its start."""
        for steps in np.split(np.arange(len(self.order)), np.flatnonzero(np.isinf(self.morgans))):
            if len(steps) > 1:
                yield self.order[steps], np.r_[0, self.morgans[steps[1:]].cumsum()]


def map_of(
    genotypes: Genotypes, given: sowcast.TableInput | None, options: Mapping[str, Any]
) -> GeneticMap | None:
    """The map that is given, or else that of the genotype file, if it has one."""
    if given is None:
        has_map = "cM" in genotypes.markers
        return GeneticMap.of(genotypes.markers, genotypes.source) if has_map else None
    table = sowcast.read_table(given, "map", options)
    marker = table.column("marker", "marker_name", "snp", "locus", "name", "rs", "id", "")
    chromosome = table.column("chromosome", "chrom", "chr", "linkage_group", "lg")
    position = table.column("cM", "pos_cm", "position_cm", "position", "pos")
    table = attrs.evolve(table, cells=table.cells[[marker, chromosome, position]])
    table = table.one_row_each(marker)
    places = pd.DataFrame(
        {"chromosome": table.labels(chromosome), "cM": table.numbers(position)},
        table.labels(marker),
    )
    names = genotypes.markers["name"]
    if "cM" in genotypes.markers:
        log.info(f"{table.source} takes the place of the map in {genotypes.source}.")
    return GeneticMap.of(places.reindex(names).assign(name=names.to_numpy()), table.source)
