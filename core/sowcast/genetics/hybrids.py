"""The genotypes of F1 hybrids, which follow from those of their inbred parents."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sowcast.arrays import Floats, Indices, Labels, Mask
from sowcast.data.calls import pack
from sowcast.data.genotypes import Genotypes
from sowcast.data.pedigree import Pedigree
from sowcast.runtime.memory import require_memory

_BLOCK_CALLS = 1 << 22
_LEAST_INBREEDING = 0.75
MOST_NAMES = 3
"""One F1 may have several names, as reciprocals do. A cross with more children is a family."""


def f1_genotypes(
    parents: Genotypes, first: Indices, second: Indices, ids: Iterable[str] | None = None
) -> Genotypes:
    """The F1 of each pair of parents, whose dosage is the mean of theirs.

    A call that either parent lacks is missing. Where a parent is heterozygous the F1 has the
    expected dosage, and if any of those is fractional, a call takes four bytes.

    Parameters
    ----------
    parents
        Of any ploidy.
    first, second
        Each hybrid's parents, as rows of ``parents``, shape (hybrids,).
    ids
        The hybrids' names, by default ``FIRST/SECOND``.

    Examples
    --------
    >>> parents = Genotypes.from_dosages("AB", "mno", np.array([[0, 2, 2], [2, 2, np.nan]]))
    >>> hybrids = f1_genotypes(parents, np.array([0]), np.array([1]))
    >>> hybrids.lines.tolist(), hybrids.dosages().tolist()
    (['A/B'], [[1.0, 2.0, nan]])
    """
    names = parents.lines[first] + "/" + parents.lines[second] if ids is None else list(ids)
    rows, place = np.unique(np.append(first, second), return_inverse=True)
    used, (one, other) = parents.take_lines(rows), np.split(place, 2)
    step = max(1, _BLOCK_CALLS // max(1, len(place)))

    def blocks() -> Iterator[Floats]:
        for start in range(0, len(used.markers), step):
            dosages = used.dosages(slice(start, start + step)).T
            yield (dosages.take(one, axis=1) + dosages.take(other, axis=1)) / 2

    calls: list[NDArray[Any]] = []
    for block in blocks():
        filled = np.nan_to_num(block, nan=used.ploidy + 1)
        if (filled != (codes := filled.astype(np.uint8))).any():
            calls = list(blocks())
            break
        calls.append(pack(codes, used.ploidy))
    return attrs.evolve(used, lines=np.array(names, object), calls=np.concatenate(calls))


def inbred(genotypes: Genotypes, heterozygosity: Floats | None = None) -> Mask:
    """The lines with at most a quarter of the heterozygosity that random mating would give.

    Any other ``heterozygosity``, such as the mean of some lines, is judged in the same way.
    """
    own = genotypes.heterozygosity if heterozygosity is None else heterozygosity
    outbred = np.mean(2 * genotypes.frequencies * (1 - genotypes.frequencies))
    return np.asarray(own <= (1 - _LEAST_INBREEDING) * outbred)


def find_f1s(genotypes: Genotypes, pedigree: Pedigree) -> tuple[Indices, Indices, Labels]:
    """The ungenotyped children of two genotyped inbreds, as the arguments of `f1_genotypes`.

    Those of a cross with many children are not among them: they are lines derived from its F1.
    """
    row = pd.Index(genotypes.lines, dtype=object).get_indexer(pd.Index(pedigree.ids, dtype=object))
    parents = np.append(row, -1)[pedigree.parents]
    children = np.flatnonzero((parents >= 0).all(axis=1))
    if len(children):
        _, cross, sizes = np.unique(
            np.sort(parents[children]), axis=0, return_inverse=True, return_counts=True
        )
        of_inbreds = inbred(genotypes)[parents[children]].all(axis=1)
        children = children[of_inbreds & (sizes[cross] <= MOST_NAMES) & (row[children] < 0)]
    return parents[children, 0], parents[children, 1], pedigree.ids[children]


def with_f1s(genotypes: Genotypes, pedigree: Pedigree) -> Genotypes:
    """The genotypes, followed by those of the pedigree's F1s."""
    first, second, ids = find_f1s(genotypes, pedigree)
    if not len(ids):
        return genotypes
    fractional = not genotypes.whole or genotypes.heterozygosity[[first, second]].any()
    size = (12 if fractional else 1) * len(ids) * len(genotypes.markers)
    remedy = f"Leave the untested ones out of {pedigree.source}, and give them to predict."
    require_memory(size, f"Making the genotypes of {len(ids):,} hybrids", remedy)
    return Genotypes.stacked([genotypes, f1_genotypes(genotypes, first, second, ids)])
