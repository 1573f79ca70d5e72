"""Symmetric matrices whose rows meet only within small groups, such as the plots of one line."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from sowcast.interfaces import Floats, Indices, require_memory


@attrs.frozen(eq=False)
class Blocks:
    """The pattern of a block-diagonal matrix. The matrix itself is a value for each entry.

    The entries run block by block, and blocks of one size lie together, to be inverted at once.
    """

    rows: Indices
    columns: Indices
    sizes: Sequence[tuple[int, int]]
    """Each size of block, with how many have it."""
    _order: Indices
    """The entries in the order of their rows."""
    _starts: Indices

    @classmethod
    def of(cls, group: Indices) -> Blocks:
        """From each row's group."""
        size = np.bincount(group)[group]
        what = f"A model in which up to {size.max():,} records of one line covary"
        require_memory(200 * size.sum(), what, "Give the means of its plots, or fit fewer terms.")
        members = np.lexsort((group, size))
        rows, columns, sizes = [], [], []
        for width, count in zip(*np.unique(size, return_counts=True), strict=True):
            own, members = members[:count].reshape(-1, width), members[count:]
            rows.append(np.repeat(own, width))
            columns.append(np.tile(own, width).ravel())
            sizes.append((int(width), len(own)))
        order = np.argsort(np.concatenate(rows), kind="stable")
        starts = np.append(0, size.cumsum())
        return cls(np.concatenate(rows), np.concatenate(columns), sizes, order, starts)

    def sparse(self, entries: Floats) -> csr_array:
        """The matrix."""
        shape = (len(self._starts) - 1,) * 2
        return csr_array((entries[self._order], self.columns[self._order], self._starts), shape)

    def inverse(self, entries: Floats) -> tuple[Floats, float]:
        """The entries of a positive definite matrix's inverse, and its own log-determinant."""
        stacks = self._stacks(entries)
        roots = (np.linalg.cholesky(stack).diagonal(axis1=1, axis2=2) for stack in stacks)
        inverses = np.concatenate([np.linalg.inv(stack).ravel() for stack in stacks])
        return inverses, 2 * sum(float(np.log(root).sum()) for root in roots)

    def cholesky(self, entries: Floats) -> Floats:
        """The entries of the lower triangular L for which LL' is a positive definite matrix."""
        return np.concatenate(
            [np.linalg.cholesky(stack).ravel() for stack in self._stacks(entries)]
        )

    def sandwich(self, outer: Floats, inner: Floats) -> Floats:
        """The entries of ABA."""
        pairs = zip(self._stacks(outer), self._stacks(inner), strict=True)
        return np.concatenate([(a @ b @ a).ravel() for a, b in pairs])

    def _stacks(self, entries: Floats) -> list[Floats]:
        ends = np.cumsum([count * width**2 for width, count in self.sizes])
        parts = zip(np.split(entries, ends[:-1]), self.sizes, strict=True)
        return [part.reshape(count, width, width) for part, (width, count) in parts]


def incidence(level: Indices, levels: int | None = None) -> csr_array:
    """Records × levels. A record whose level is −1 has none."""
    rows, width = np.flatnonzero(level >= 0), level.max() + 1 if levels is None else levels
    return csr_array((np.ones(len(rows)), (rows, level[rows])), (len(level), width))


def components(members: csr_array) -> Indices:
    """The connected component of each row of an incidence matrix, and then of each column."""
    (count, width), (rows, columns) = members.shape, members.nonzero()
    graph = csr_array((np.ones(len(rows)), (rows, count + columns)), (count + width,) * 2)
    return connected_components(graph, directed=False)[1].astype(np.intp)
