"""Products with the centred dosages W, or with their dominance deviations, never unpacked whole."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import combinations_with_replacement, product
from typing import Annotated

import attrs
import numpy as np
from numpy.typing import DTypeLike, NDArray

from sowcast.arrays import Floats, Indices, State
from sowcast.data.calls import storage_of
from sowcast.data.genotypes import Genotypes, marker_table
from sowcast.data.saving import converter
from sowcast.genetics.kept_products import kept_products
from sowcast.linalg.kernels import kernel
from sowcast.linalg.lapack import mirror
from sowcast.runtime.job import Job

TILE = 512
"""Lines on a side of the block of a cross-product that one task computes."""
_MOSTLY_CALLED = 0.85
"""The kernel pays for each missing call: below this share of calls, BLAS is faster."""
_BLOCK_CALLS, _LEAST_BLOCK = 1 << 19, 128
"""A block of W should stay in the cache, but have enough markers to keep BLAS busy."""


@attrs.frozen(eq=False)
class Dosages:
    """W, lines × markers: dosages less the training means, and 0 where a call is missing.

    Examples
    --------
    >>> genotypes = Genotypes.from_dosages("AB", "mn", np.array([[0, 2], [2, np.nan]]))
    >>> Dosages(genotypes, means=np.array([1.0, 1.5])).times(np.array([3.0, 2.0])).tolist()
    [-2.0, 3.0]
    """

    genotypes: Genotypes
    """The lines' calls."""
    means: Annotated[Floats, "markers"]
    """The mean dosage of each marker in the training lines."""
    dominance: bool = False
    """Whether W holds dominance deviations: a diploid's are −2p², 2pq and −2q² for 0, 1 and 2."""

    def __len__(self) -> int:
        return len(self.genotypes.lines)

    def take(self, rows: Indices) -> Dosages:
        """Some of the lines."""
        taken = self.genotypes.take_lines(rows)
        return self if taken is self.genotypes else attrs.evolve(self, genotypes=taken)

    def dense(self, markers: slice = slice(None), dtype: DTypeLike = np.float64) -> Floats:
        """Columns of W, in float64 or float32."""
        if not self.genotypes.whole:
            if not self.dominance:
                return self.genotypes.centred(self.means, markers, dtype)
            deviations = self._deviations(self.genotypes.dosages(markers), self.means[markers])
            return np.nan_to_num(deviations).astype(dtype)
        native, values = kernel("dosages"), np.ascontiguousarray(self._values[markers], dtype)
        columns = np.empty((len(values), len(self)), dtype)
        form = native.pointer(values), values.itemsize, len(self)
        native.lib.expand(*self._for_kernel(markers), *form, native.pointer(columns))
        return columns.T

    def times(self, effects: Floats) -> Floats:
        """W a, for an effect of each marker or for markers × k of them.

        Several float32 columns are multiplied in float32, and all else in float64.
        """
        if self.genotypes.whole and effects.size == len(effects):
            sums = self._by_line(self._values * effects.reshape(-1, 1))
            return sums.reshape(len(self), *effects.shape[1:])
        total = np.zeros((*effects.shape[1:], len(self)), _precision(effects))
        for block in self._blocks():
            total += effects[block].T @ self.dense(block, total.dtype).T
        return total.T

    def transposed_times(self, weights: Floats) -> Floats:
        """W'x, for a weight of each line or for lines × k of them, as precisely as `times`."""
        sums = np.empty((len(self.means), *weights.shape[1:]), _precision(weights))
        if self.genotypes.whole and weights.size == len(weights):
            native, padded = kernel("dosages"), np.append(weights.reshape(len(self)), np.zeros(3))
            arrays = map(native.pointer, (self._values, padded, sums))
            native.lib.sum_by_marker(*self._for_kernel(), *arrays)
            return sums
        for block in self._blocks():
            sums[block] = self.dense(block, sums.dtype).T @ weights
        return sums

    def squares(self) -> Floats:
        """The diagonal of W W'."""
        if self.genotypes.whole:
            return self._by_line(self._values**2)
        squares: Floats = np.sum([(self.dense(b) ** 2).sum(1) for b in self._blocks()], 0)
        return squares

    def variance_among(self) -> float:
        """The sum of the markers' variances among these lines."""
        return self._variance_among

    def missing_sums(self, weights: Floats) -> Floats:
        """Each line's sum of the weights of the markers at which its call is missing."""
        if self.genotypes.whole:
            values = np.zeros_like(self._values)
            values[:, -1] = weights
            return self._by_line(values)
        parts = [self.genotypes.is_missing(block) @ weights[block] for block in self._blocks()]
        return np.asarray(np.sum(parts, axis=0))

    def cross(self, other: Dosages, job: Job) -> Floats:
        """W W_other', which takes half the work if ``other`` is this very object."""
        by_kernel = self._suits_kernel and other._suits_kernel
        whole = partial(self._by_kernel if by_kernel else self._by_blas, other, job)
        if (kept := kept_products.get()) is None or len(self.means) == 1:
            return whole()

        def part(rows: Indices, columns: Indices) -> Floats:
            return self.take(rows)._by_kernel(other.take(columns), job)

        # The kernel rounds a product alike wherever its lines stand. BLAS does not.
        fingerprints = self.fingerprints, other.fingerprints
        return kept.products(*fingerprints, whole, part if by_kernel else None)

    @cached_property
    def fingerprints(self) -> Floats:
        """Each line's value under random effects, which only equal rows of W share."""
        return self.times(np.random.default_rng(0).normal(size=len(self.means)))

    @cached_property
    def _variance_among(self) -> float:
        centre = self.transposed_times(np.full(len(self), 1 / len(self)))
        return float(self.squares().mean() - centre @ centre)

    def _by_kernel(self, other: Dosages, job: Job) -> Floats:
        products = np.zeros((len(self), len(other)))
        left, right = range(0, len(self), TILE), range(0, len(other), TILE)
        pairs = combinations_with_replacement(left, 2) if other is self else product(left, right)
        job.map(_cross_tile, (self._tiled, other._tiled, products), list(pairs))
        return products

    def _by_blas(self, other: Dosages, job: Job) -> Floats:
        products = np.zeros((len(self), len(other)))
        step = max(TILE, (1 << 23) // (len(self) + len(other)))
        with job.threaded_blas():
            for first in range(0, len(self.means), step):
                block = self.dense(slice(first, first + step))
                against = block if other is self else other.dense(slice(first, first + step))
                for start in range(0, len(self), TILE):
                    job.check()
                    end = start + TILE
                    needed = slice(end if other is self else None)
                    products[start:end, needed] += block[start:end] @ against[needed].T
        return mirror(products) if other is self else products

    def _blocks(self) -> Iterator[slice]:
        step = max(_LEAST_BLOCK, _BLOCK_CALLS // max(1, len(self)))
        return (slice(start, start + step) for start in range(0, len(self.means), step))

    def _deviations(self, dosages: Floats, means: Floats) -> Floats:
        """The digenic dominance deviations of Endelman et al. (2018), times −2.

        So scaled, an effect is the gain from each pair of unlike copies. A fractional dosage
        counts as a mixture of the whole ones beside it.
        """
        x, fraction, ploidy = dosages.astype(float), dosages % 1, self.genotypes.ploidy
        pairs = x * (x - 1) + fraction * (1 - fraction)
        deviations: Floats = (ploidy - 1) / ploidy * means * (2 * x - means) - pairs
        return deviations

    @cached_property
    def _values(self) -> Floats:
        """Markers × codes: what each stands for. The last is a missing call."""
        dosages, means = np.arange(self.genotypes.ploidy + 1.0), self.means[:, None]
        values = self._deviations(dosages, means) if self.dominance else dosages - means
        return np.column_stack([values, np.zeros(len(values))])

    def _for_kernel(self, markers: slice = slice(None)) -> tuple[object, ...]:
        """The calls, their shape and the number of codes."""
        if len(self.means) != len(self.genotypes.markers):
            raise ValueError("Dosages need one mean for each marker of their genotypes.")
        calls = np.ascontiguousarray(self.genotypes.calls[markers])
        return kernel("dosages").pointer(calls), *calls.shape, self.genotypes.ploidy + 2

    @cached_property
    def _suits_kernel(self) -> bool:
        plain = self.genotypes.packed and not self.dominance
        return plain and 1 - self.genotypes.missing.mean() >= _MOSTLY_CALLED

    @cached_property
    def _tiled(self) -> _Tiles:
        calls, spare = self.genotypes.calls, (0, len(self.means) % 2)
        cuts = np.split(calls, range(TILE // 4, calls.shape[1], TILE // 4), axis=1)
        tiles = [
            np.ascontiguousarray(np.pad(cut, (spare, (0, -cut.shape[1] % 64)))) for cut in cuts
        ]
        offsets = self.times(self.means) + self.means @ self.means / 2
        return _Tiles(tiles, np.pad(self.means, spare), offsets)

    def _by_line(self, values: Floats) -> Floats:
        """Each line's sum of the values (markers × codes) of its codes."""
        native, sums = kernel("dosages"), np.zeros(len(self) + 3)
        native.lib.add_by_line(*self._for_kernel(), *map(native.pointer, (values, sums)))
        return sums[: len(self)]


def _precision(factor: Floats) -> DTypeLike:
    return np.float32 if factor.dtype == np.float32 and factor.size > len(factor) else np.float64


@attrs.frozen(eq=False)
class _Tiles:
    """Packed calls, cut and padded for the kernel."""

    calls: list[NDArray[np.uint8]]
    means: Floats
    offsets: Floats
    """Taking both lines' offsets from a product of dosages centres it."""


def _cross_tile(shared: tuple[_Tiles, _Tiles, Floats], corner: tuple[int, int], job: Job) -> None:
    left, right, products = shared
    rows, columns = (slice(start, start + TILE) for start in corner)
    native, markers = kernel("dosages"), len(left.means)
    a, b = left.calls[rows.start // TILE], right.calls[columns.start // TILE]
    one, two = (native.pointer(a), a.shape[1]), (native.pointer(b), b.shape[1])
    tile = np.zeros((4 * a.shape[1], 4 * b.shape[1]))
    reverse, means = np.zeros(tile.shape[::-1]), native.pointer(left.means)
    failed = native.lib.add_missing_products(*one, *two, markers, means, native.pointer(tile))
    failed |= native.lib.add_missing_products(*two, *one, markers, means, native.pointer(reverse))
    tile += reverse.T  # Before the rest, so that two lines give one product in either order.
    if failed or native.lib.add_called_products(*one, *two, markers, native.pointer(tile)):
        raise MemoryError
    found = products[rows, columns]
    np.add(left.offsets[rows, None], right.offsets[columns], out=found)
    np.subtract(tile[: len(found), : found.shape[1]], found, out=found)
    if left is right and rows != columns:
        products[columns, rows] = found.T


def _saved(dosages: Dosages) -> State:
    """The calls and the means, without the names of lines or markers."""
    form = {"ploidy": dosages.genotypes.ploidy, "dominance": dosages.dominance}
    return {"calls": dosages.genotypes.calls, "lines": len(dosages), "means": dosages.means} | form


def _restored(state: State, _: type) -> Dosages:
    calls, lines, means = state["calls"], state["lines"], state["means"]
    names = np.full(lines, "", object), marker_table([""] * len(means))
    ploidy = state.get("ploidy", 2)
    genotypes = Genotypes(*names, calls, ploidy=ploidy)
    width = storage_of(ploidy, genotypes.whole).columns(slice(0, lines)).stop
    if calls.shape != (len(means), width):
        raise ValueError(f"the calls are not those of {lines} lines at {len(means)} markers")
    return Dosages(genotypes, means, state.get("dominance", False))


converter.register_unstructure_hook(Dosages, _saved)
converter.register_structure_hook(Dosages, _restored)
