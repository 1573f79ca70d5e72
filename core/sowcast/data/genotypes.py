"""Marker dosages of many lines, of any ploidy."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from sowcast.arrays import Floats, Indices, Labels, Mask
from sowcast.data.calls import Storage, pack, storage_of, unpack
from sowcast.errors import InputError, some_of

_BLOCK_CALLS = 1 << 22


def marker_table(names: Iterable[str], **columns: Any) -> pd.DataFrame:
    """Describe markers, for `Genotypes.markers`.

    Parameters
    ----------
    names
        One for each marker.
    **columns
        Any of ``chromosome`` (text), ``position`` (base pairs), and the ``counted`` and the
        ``other`` allele, and ``cM`` if there is a genetic map. Each is one value, or one for each
        marker.

    Returns
    -------
    DataFrame
        A row for each marker, with ``name`` and those four. Unknowns are empty, or position 0.

    Examples
    --------
    >>> marker_table(["m1"], position=[1500]).to_dict("records")
    [{'name': 'm1', 'chromosome': '', 'position': 1500, 'counted': '', 'other': ''}]
    """
    unknown = {"chromosome": "", "position": 0, "counted": "", "other": ""}
    return pd.DataFrame({"name": list(names), **unknown, **columns})


@attrs.frozen(eq=False)
class Genotypes:
    """Dosages: the copies of each marker's counted allele in each line, from 0 to the ploidy.

    Attributes
    ----------
    lines
        The IDs, shape (lines,).
    markers
        A row for each marker, from `marker_table`.
    calls
        Bytes from `pack` or, if any dosage is fractional, markers × lines float32 with NaN for
        missing. `dosages` reads either.
    source
        What messages call them.

    Examples
    --------
    >>> dosages = np.array([[0, 2], [1, np.nan], [2, 1]])
    >>> genotypes = Genotypes.from_dosages(["A", "B", "C"], ["m1", "m2"], dosages)
    >>> genotypes.shape, genotypes.minor_frequencies.tolist()
    ((3, 2), [0.5, 0.25])
    """

    lines: Labels
    markers: pd.DataFrame
    calls: NDArray[Any]
    source: str = "genotypes"
    coding: str = ""
    """How the source wrote its dosages, if as numbers: the name of a `coding.Coding`."""
    ploidy: int = 2
    """The copies of each chromosome that a line has."""

    def __attrs_post_init__(self) -> None:
        # The kernels look codes up in tables. Every two-bit code is in them, but not every byte.
        if self.whole and not self.packed and self.calls.max(initial=0) > self.ploidy + 1:
            raise ValueError(f"the calls are not those of ploidy {self.ploidy}")

    @classmethod
    def from_dosages(
        cls,
        lines: Iterable[str],
        markers: Iterable[str] | pd.DataFrame,
        dosages: NDArray[Any],
        source: str = "genotypes",
        ploidy: int = 2,
    ) -> Genotypes:
        """Take lines × markers dosages from 0 to the ploidy, with NaN for missing calls."""
        table = markers if isinstance(markers, pd.DataFrame) else marker_table(markers)
        calls: NDArray[Any] = np.ascontiguousarray(dosages.T, np.float32)
        if (calls < 0).any() or (calls > ploidy).any():
            raise InputError(f"{source}: dosages must lie between 0 and {ploidy}.")
        filled = np.nan_to_num(calls, nan=ploidy + 1)
        if (filled == (codes := filled.astype(np.uint8))).all():
            calls = pack(codes, ploidy)
        return cls(np.array(list(lines), object), table, calls, source, ploidy=ploidy)

    @classmethod
    def none(cls, ploidy: int = 2) -> Genotypes:
        """Of no line at no marker: what a pedigree alone comes with."""
        markers = marker_table([""]).iloc[:0]
        return cls.from_dosages([], markers, np.empty((0, 0)), ploidy=ploidy)

    @classmethod
    def stacked(cls, parts: Sequence[Genotypes]) -> Genotypes:
        """The lines of several, which have the same markers, end to end."""
        lines, whole = np.concatenate([its.lines for its in parts]), all(its.whole for its in parts)
        joined, calls = attrs.evolve(parts[0], lines=lines), []
        for block in joined.blocks():
            dosages = np.hstack([its.dosages(block).T for its in parts])
            if whole:
                codes = np.nan_to_num(dosages, nan=joined.ploidy + 1).astype(np.uint8)
            calls.append(np.ascontiguousarray(pack(codes, joined.ploidy) if whole else dosages))
        return attrs.evolve(joined, calls=np.concatenate(calls))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of lines and of markers."""
        return len(self.lines), len(self.markers)

    @property
    def whole(self) -> bool:
        """Whether ``calls`` holds whole dosages, as `pack` gives them."""
        return bool(self.calls.dtype == np.uint8)

    @property
    def packed(self) -> bool:
        """Whether ``calls`` holds two-bit codes: the whole dosages of diploids."""
        return self.whole and self.ploidy == 2

    @property
    def _storage(self) -> Storage:
        return storage_of(self.ploidy, self.whole)

    def blocks(self) -> Iterator[slice]:
        """Runs of markers that are small enough to unpack at once."""
        lines, markers = self.shape
        step = max(1, _BLOCK_CALLS // max(1, lines))
        return (slice(start, min(start + step, markers)) for start in range(0, markers, step))

    def codes(self, markers: slice | Indices = slice(None)) -> NDArray[np.uint8]:
        """Markers × lines codes of packed genotypes."""
        return unpack(self.calls[markers])[:, : len(self.lines)]

    def dosages(self, markers: slice | Indices = slice(None)) -> Floats:
        """Lines × markers float32 dosages, with NaN for missing calls."""
        return self._storage.dosages(self.calls[markers])[:, : len(self.lines)].T

    def is_missing(self, markers: slice | Indices = slice(None)) -> Mask:
        """Lines × markers: whether each call is missing."""
        return self._storage.is_missing(self.calls[markers])[:, : len(self.lines)].T

    def centred(
        self, means: Floats, markers: slice | Indices = slice(None), dtype: DTypeLike = np.float64
    ) -> Floats:
        """Lines × markers dosages less ``means`` (one for every marker), and 0 where missing."""
        centred: Floats = np.subtract(self.dosages(markers), means[markers], dtype=dtype)
        centred[np.isnan(centred)] = 0
        return centred

    @cached_property
    def _moments(self) -> Floats:
        """Each marker's number of calls, and the sums of its dosages and of their squares."""
        moments = np.empty((3, len(self.markers)))
        for block in self.blocks():
            moments[:, block] = self._storage.moments(self.calls[block])
        return moments

    @property
    def means(self) -> Floats:
        """Each marker's mean dosage over its calls: the ploidy times `frequencies`."""
        means: Floats = self._moments[1] / np.maximum(self._moments[0], 1)
        return means

    @property
    def frequencies(self) -> Floats:
        """The frequency of each marker's counted allele."""
        return self.means / self.ploidy

    @property
    def minor_frequencies(self) -> Floats:
        """The frequency of each marker's rarer allele."""
        frequencies: Floats = np.minimum(self.means, self.ploidy - self.means) / self.ploidy
        return frequencies

    @property
    def variances(self) -> Floats:
        """Each marker's variance over all lines, with missing calls at the mean."""
        _, total, squares = self._moments
        variances: Floats = np.maximum(squares - total * self.means, 0) / len(self.lines)
        return variances

    @property
    def missing(self) -> Floats:
        """Each marker's share of missing calls, from 0 to 1: one minus its call rate."""
        share: Floats = 1 - self._moments[0] / len(self.lines)
        return share

    @cached_property
    def has_twos(self) -> bool:
        """Whether any dosage is above 1, or in a polyploid above half the ploidy."""
        half = self.ploidy / 2
        if (self.means > half).any():
            return True
        return any((self.dosages(block) > half).any() for block in self.blocks())

    @cached_property
    def heterozygosity(self) -> Floats:
        """Each line's chance that two of its copies of a marker differ, over its called markers.

        That is the mean of x (φ − x) / C(φ, 2), for the dosage x and the ploidy φ. A fractional
        dosage counts as a mixture of the whole ones beside it. A line without calls has 0.
        """
        pairs, called = np.zeros((2, len(self.lines)))
        for block in self.blocks():
            unlike = self._with_unlike_pairs(block).dosages()
            pairs += np.nansum(unlike, axis=1, dtype=float)
            called += (unlike == unlike).sum(axis=1)
        share: Floats = pairs / np.maximum(called, 1) / math.comb(self.ploidy, 2)
        return share

    def unlike_pairs(self) -> Genotypes:
        """With x (φ − x) for each dosage x: in a diploid, 1 for a heterozygote and otherwise 0."""
        return self._with_unlike_pairs(slice(None))

    def _with_unlike_pairs(self, markers: slice) -> Genotypes:
        dosages = np.arange(self.ploidy + 1)
        calls = self._storage.recode(self.calls[markers], dosages * dosages[::-1])
        return attrs.evolve(self, markers=self.markers[markers], calls=calls)

    def as_markers(self, markers: pd.DataFrame, columns: Indices, swapped: Mask) -> Genotypes:
        """At other ``markers``, each from one of these ``columns`` or, for −1, all missing.

        Where ``swapped``, the other allele is counted.
        """
        calls = self.calls[columns]
        calls[swapped] = self._storage.recode(calls[swapped], np.arange(self.ploidy, -1, -1))
        calls[columns < 0] = self._storage.missing
        return attrs.evolve(self, markers=markers, calls=calls)

    def with_dosages(self, columns: Indices, dosages: Floats) -> Genotypes:
        """With other lines × ``columns`` dosages at some markers: whole ones, if these are."""
        calls, codes = self.calls.copy(), np.nan_to_num(dosages.T, nan=self.ploidy + 1)
        calls[columns] = pack(codes.astype(np.uint8), self.ploidy) if self.whole else dosages.T
        return attrs.evolve(self, calls=calls)

    def calls_of(self, lines: slice) -> NDArray[Any]:
        """The calls of a run of lines that starts at a multiple of four. Its end is not padded."""
        return self.calls[:, self._storage.columns(lines)]

    def rows(self, lines: Labels) -> Indices:
        """The row of each of these IDs. An unknown ID is an `InputError`."""
        rows = pd.Index(self.lines).get_indexer(pd.Index(lines))
        if (rows < 0).any():
            raise InputError(f"{self.source} has no line {some_of(pd.unique(lines[rows < 0]))}.")
        return rows

    def take_lines(self, rows: Indices) -> Genotypes:
        """Some of the lines, in the order given."""
        if np.array_equal(rows, np.arange(len(self.lines))):
            return self
        if len(rows) and rows[0] >= 0 and rows[0] % 4 == 0 and (np.diff(rows) == 1).all():
            calls = np.array(self.calls_of(slice(int(rows[0]), int(rows[-1]) + 1)), order="C")
        else:
            width = self._storage.columns(slice(0, len(rows))).stop
            calls = np.empty((len(self.markers), width), self.calls.dtype)
            for block in self.blocks():
                calls[block] = self._storage.take(self.calls[block], rows)
        self._storage.pad(calls, len(rows))
        return attrs.evolve(self, lines=self.lines[rows], calls=calls)

    def take_markers(self, columns: Indices) -> Genotypes:
        """Some of the markers, in the order given."""
        if np.array_equal(columns, np.arange(len(self.markers))):
            return self
        markers = self.markers.iloc[columns].reset_index(drop=True)
        return attrs.evolve(self, markers=markers, calls=self.calls[columns])
