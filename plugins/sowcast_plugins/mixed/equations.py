"""A linear mixed model, laid out so that no matrix of records × records is needed.

    y = Wb + Zg + e

    b   independent effects with the precisions ψ = known + Σₖ penaltyₖ / θₖ: blocks, splines, and
        the fixed effects, whose known precision is next to nothing
    g   the lines' values, with K = Σ θₖKₖ. It is never inverted, and may be singular.
    e   R = Σ θₖRₖ: the residual, and every term that joins only records of one line

With several traits, y has an observation for each record and trait, and g a level for each line and
trait. `Solution` solves these equations.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, vstack

from sowcast.interfaces import Floats, Indices, Mask, require_memory
from sowcast_plugins.mixed.blocks import Blocks, components, incidence

_GROUP_COLUMNS = 256
"""Small groups of effects are joined up to about this size, to spare calls."""


@attrs.frozen(eq=False)
class LineKernel:
    """One term of K: between line i in trait s and line j in trait t, θ[places[s, t]] Kᵢⱼ."""

    matrix: Floats | None
    """Lines × lines, or ``None`` for the identity."""
    places: Indices
    """Traits × traits."""


@attrs.frozen(eq=False)
class Group:
    """Effects that meet no others of their kind, such as the blocks of one trial."""

    columns: Indices
    """Their places among all effects, which are those of W and then the levels of g."""
    neighbours: Indices
    """The shared effects and the levels that they meet."""
    entries: Indices
    """The entries of R whose observations they reach."""
    rotation: Floats | None
    """From the independent effects to those of these columns, unless they are the same."""


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Equations:
    """All that does not depend on θ."""

    observed: Floats
    effects: csr_array
    """W before its ``rotation``, in which form it is sparse."""
    rotation: csr_array
    """Orthogonal, and the identity for all but effects that are correlated, such as a spline's."""
    known: Floats
    penalties: csr_array
    """θ × effects."""
    shared: Mask
    """The effects that reach across trials. The rest fall apart into groups."""
    level: Indices
    """Each observation's level of g."""
    scale: Indices | None = None
    """For each observation, the θ that is its entry of Z. Without them, every entry is 1."""
    lines: Sequence[Indices]
    """For each trait, the line of each of its levels. The levels run trait by trait."""
    kernels: Sequence[LineKernel]
    residual_blocks: Blocks
    residual_terms: csr_array
    """Entries of R × θ."""

    @cached_property
    def levels(self) -> int:
        """The length of g."""
        return sum(map(len, self.lines))

    @cached_property
    def matrix(self) -> csr_array:
        """M = [W Z], with ones in Z. The last entry of each row is its level's."""
        return csr_array(hstack([self.effects, incidence(self.level)], format="csr"))

    def scales(self, variances: Floats) -> Floats:
        """The entries of Z."""
        return np.ones(len(self.level)) if self.scale is None else variances[self.scale]

    def reciprocals(self, variances: Floats) -> Floats:
        """1 / θ where it divides a penalty. Any other θ may be a covariance of 0."""
        return 1 / np.where(np.diff(self.penalties.indptr) > 0, variances, np.inf)

    @cached_property
    def level_blocks(self) -> Blocks:
        """The pattern of Z'R⁻¹Z, in which only the traits of one line meet."""
        return Blocks.of(np.concatenate(self.lines))

    @cached_property
    def border(self) -> Indices:
        """The shared effects, and then the levels."""
        return np.flatnonzero(np.append(self.shared, np.ones(self.levels, bool)))

    @cached_property
    def groups(self) -> list[Group]:
        """The effects that are not shared, by the observations that connect them."""
        own, blocks = np.flatnonzero(~self.shared), self.residual_blocks
        joined, reach = blocks.sparse(np.ones(len(blocks.rows))), self.effects[:, own]
        rotation, nothing = self.rotation[own][:, own], csr_array((len(own), len(self.level)))
        rows = hstack([abs(rotation) + eye_array(len(own)), nothing]), hstack([reach, joined])
        component = components(csr_array(vstack(rows)))[: len(own) + len(self.level)]
        sizes = np.bincount(component[: len(own)], minlength=component.max() + 1)
        what = f"A trial with {sizes.max():,} effects of blocks, rows and the like"
        require_memory(48 * float(sizes @ sizes), what, "Fit factors with fewer levels.")
        label = np.where(sizes > 0, (sizes.cumsum() - sizes) // _GROUP_COLUMNS, -1)[component]
        of_column, of_observation = np.split(label, [len(own)])
        groups = []
        for number in np.unique(of_column):
            columns, inside = own[of_column == number], of_observation == number
            neighbours = np.intersect1d(self.matrix[inside].indices, self.border)
            entries = np.flatnonzero(inside[blocks.rows])
            groups.append(Group(columns, neighbours, entries, self._rotation_of(columns)))
        return groups

    @cached_property
    def shared_group(self) -> Group:
        """The shared effects, which meet every level, with the entries that no group reaches."""
        columns, levels = np.split(self.border, [self.shared.sum()])
        left = np.ones(len(self.residual_blocks.rows), bool)
        for group in self.groups:
            left[group.entries] = False
        return Group(columns, levels, np.flatnonzero(left), self._rotation_of(columns))

    @cached_property
    def padded_rows(self) -> tuple[Indices, Mask]:
        """Observations × the most entries in a row of M: their places from the last, and a mask."""
        ends, counts = self.matrix.indptr[1:, None], np.diff(self.matrix.indptr)[:, None]
        steps = np.arange(counts.max())
        return ends - 1 - np.minimum(steps, counts - 1), steps < counts

    def kernel_block(self, kernel: LineKernel, first: int, second: int) -> Floats | csr_array:
        """Kₖ between the levels of two traits."""
        rows, columns = self.lines[first], self.lines[second]
        if kernel.matrix is None:
            _, here, there = np.intersect1d(rows, columns, return_indices=True)
            return csr_array((np.ones(len(here)), (here, there)), (len(rows), len(columns)))
        whole = len(rows) == len(columns) == len(kernel.matrix)
        return kernel.matrix if whole else kernel.matrix[np.ix_(rows, columns)]

    def span(self, trait: int) -> slice:
        """A trait's levels."""
        start = sum(map(len, self.lines[:trait]))
        return slice(start, start + len(self.lines[trait]))

    def _rotation_of(self, columns: Indices) -> Floats | None:
        rotation = self.rotation[columns][:, columns]
        return rotation.toarray() if rotation.nnz > len(columns) else None
