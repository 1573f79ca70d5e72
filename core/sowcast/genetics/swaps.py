"""Gain against diversity: the best list of whole lines, or of crosses, that some limits allow.

The search is simulated annealing. It empties each place of the list in turn and fills it again,
with a price on coancestry that rises while the list has too much and falls while it has room.
It works on a shortlist, which is drawn again from all candidates as long as that helps.
"""

from __future__ import annotations

import math

import attrs
import numpy as np

from sowcast.arrays import Floats, Indices, Mask
from sowcast.errors import InputError
from sowcast.genetics.coancestry import Coancestry
from sowcast.runtime.job import Job
from sowcast.runtime.memory import require_memory

_ROUNDS, _SWEEPS, _LEAST_STEPS = 8, 40, 1500
_LEAST_SHORTLIST = 600
_HOT, _COLD = 0.2, 0.002
"""The first and the last temperature, in standard deviations of merit."""
_ROUNDING = 1e-9


@attrs.frozen(kw_only=True, eq=False)
class ListSearch:
    """Candidates, which are lines or crosses, and the limits that a list of them must keep.

    Examples
    --------
    >>> from sowcast.genetics import Relationship
    >>> from sowcast.interfaces import Genotypes
    >>> lines = Genotypes.from_dosages("ABC", "mn", np.array([[0, 2], [0, 2], [2, 0]]))
    >>> search = ListSearch(
    ...     merit=np.array([3.0, 2.0, 1.0]),
    ...     lines=np.array([[0, 1, 2]]),
    ...     coancestry=Coancestry(Relationship.additive(lines)),
    ...     keep_diversity=0.9,
    ... )
    >>> search.improve(np.array([0, 1]), 2, Job()).tolist()
    [0, 2]
    """

    merit: Floats
    """What each candidate adds to the list, from the best down. Shape (candidates,)."""
    lines: Indices
    """1 × candidates for lines, or 2 × candidates for the parents of crosses."""
    coancestry: Coancestry
    """Of the genotypes that ``lines`` are rows of."""
    keep_diversity: float | None = None
    """The least share of the gene diversity of ``population`` that the list must have."""
    strict: bool = True
    """Whether to refuse if no list keeps that share. Otherwise the nearest is taken."""
    population: Indices = attrs.field()
    """Rows of the genotypes. By default, every line of a candidate."""
    max_relatedness: float | None = None
    """The most that any two lines in a list of lines may have of `Relationship.correlations`."""
    groups: Indices = attrs.field()
    """Any number of rows × candidates: the groups that each is in, as places in ``quotas``."""
    quotas: Floats = attrs.field(factory=lambda: np.empty((0, 2)))
    """Groups × 2: the least and the most candidates that each gives."""

    @population.default
    def _every_line(self) -> Indices:
        return np.flatnonzero(np.bincount(self.lines.ravel()))

    @groups.default
    def _no_groups(self) -> Indices:
        return self.lines[:0]

    def improve(self, start: Indices, n: int, job: Job) -> Indices:
        """The sorted places of up to ``n`` candidates, with the most merit that was found.

        ``start`` is a list that keeps every limit but that on diversity, such as a greedy one. The
        result is no shorter, and no worse if ``start`` was diverse enough. No seed bears on it.
        """
        n, whole = min(n, len(self.merit)), self.coancestry.gene_diversity(self.population)
        floor = (self.keep_diversity or 0) * whole - _ROUNDING
        if len(start) == n and start.max() < n and self._diversity(start) >= floor:
            return np.sort(start)
        best, price, rng = _Found(0, 0, 0, start), 0.0, np.random.default_rng(0)
        for _ in range(_ROUNDS):
            shortlist = self._shortlist(best.places, n, price, job)
            annealing = _Annealing(self, shortlist, n, 1 - floor, job)
            found = annealing.run(np.searchsorted(shortlist, best.places), price, rng)
            found, price = attrs.evolve(found, places=shortlist[found.places]), annealing.price
            if found <= best:
                break
            best = found
        if best.room < 0 and self.strict:
            kept = math.floor(1000 * self._diversity(best.places) / whole) / 1000
            raise InputError(
                f"No list of {best.size:,} was found that keeps {self.keep_diversity:g} of the "
                f"candidates' gene diversity. The most was {kept:g}: give --keep-diversity that "
                "or less, or choose a longer list."
            )
        return np.sort(best.places)

    def _diversity(self, places: Indices) -> float:
        return self.coancestry.gene_diversity(self.lines[:, places].ravel())

    def _too_close(self, rows: Indices, columns: Indices, job: Job) -> Mask:
        assert self.max_relatedness is not None
        related = self.coancestry.relationship.correlations(rows, columns, job)
        return related > self.max_relatedness

    def _shortlist(self, chosen: Indices, n: int, price: float, job: Job) -> Indices:
        """The list, the best candidates, the best that it has room for, and its lines re-mated."""
        size = max(_LEAST_SHORTLIST, 2 * n) * len(self.lines) ** 2
        uses = np.bincount(self.lines[:, chosen].ravel(), minlength=len(self.coancestry.diagonal))
        burden = 2 * self.coancestry.times(uses.astype(float)) + self.coancestry.diagonal
        worth = self.merit - price * burden[self.lines].sum(axis=0)
        filled = np.bincount(self.groups[:, chosen].ravel(), minlength=len(self.quotas))
        fits = (filled < self.quotas[:, 1])[self.groups].all(axis=0)
        if self.max_relatedness is not None:
            fits &= self._too_close(self.lines[0, chosen], self.lines[0], job).sum(axis=0) <= 1
        shortlist = [chosen, np.arange(min(size, len(worth)))]
        for among in fits | True, fits, (uses > 0)[self.lines].all(axis=0):
            places = np.flatnonzero(among)
            if len(places) > size:
                places = places[np.argpartition(-worth[places], size)[:size]]
            shortlist.append(places)
        return np.unique(np.concatenate(shortlist))


@attrs.frozen(order=True)
class _Found:
    """A list. The longer is the better, then the nearer to the limit, then that with more merit."""

    size: int
    room: float
    """0, or below it if the list is not diverse enough."""
    merit: float
    places: Indices = attrs.field(eq=False)


class _Annealing:
    """A list among a shortlist, with the running sums that tell what a swap would do."""

    def __init__(self, search: ListSearch, shortlist: Indices, n: int, most: float, job: Job):
        rows, lines = np.unique(search.lines[:, shortlist], return_inverse=True)
        what = f"Choosing {n:,} among {len(rows):,} lines"
        require_memory(20 * len(rows) ** 2, what, "Choose fewer.")
        self._lines, self._groups = lines.reshape(-1, len(shortlist)), search.groups[:, shortlist]
        self._merit, self._spread = search.merit[shortlist], float(search.merit.std()) or 1.0
        self._quotas, self._n, self._most, self._job = search.quotas, n, most, job
        self._alike = np.broadcast_to(0.0, (len(rows), len(rows)))
        if search.keep_diversity is not None:
            self._alike = search.coancestry.between(rows, rows, job)
        self._own = self._alike[self._lines[:, None], self._lines].sum(axis=(0, 1))
        self._close = None
        if search.max_relatedness is not None:
            self._close = search._too_close(rows, rows, job)[np.ix_(*[self._lines[0]] * 2)]
        self.price = 0.0

    def run(self, start: Indices, price: float, rng: np.random.Generator) -> _Found:
        """Cool down from a list, and then make every swap that still helps the best one seen."""
        self._begin(start)
        self.price = price or self._spread / (float(self._with_each().std()) or np.inf)
        steps, count = max(_LEAST_STEPS, _SWEEPS * self._n), len(self._merit)
        noise = self._spread * rng.gumbel(size=4 * count + steps)
        offsets = rng.integers(len(noise) - count, size=steps)
        for step, heat in enumerate(np.geomspace(_HOT, _COLD, steps)):
            self._swap(step % self._n, heat * noise[offsets[step] :][:count])
            self.price *= math.exp((20 if self._total > self._limit(self._size) else -20) / steps)
        while True:
            polished = self._best
            self._begin(polished.places)
            for place in range(self._n):
                self._swap(place, None)
            if self._best <= polished:
                return polished

    def _begin(self, chosen: Indices) -> None:
        self._list = np.full(self._n, -1)
        self._pull, self._filled = np.zeros(len(self._alike)), np.zeros(len(self._quotas))
        self._blocked = np.zeros(len(self._merit), int)
        self._size, self._total = 0, 0.0
        for place, candidate in enumerate(chosen):
            self._change(place, candidate, 1)
        self._best = self._found(self._list, self._total)

    def _swap(self, place: int, noise: Floats | None) -> None:
        """Fill a place anew. Without noise, it gets the best candidate that keeps the limits."""
        self._job.check()
        allowed = self._vacate(place)
        if not len(allowed):
            return
        merit, totals = self._merit[allowed], self._with_each()[allowed]
        excess = np.maximum(totals - self._limit(self._size + 1), 0)
        pick = np.where(excess == excess.min(), merit, -np.inf).argmax()
        self._list[place] = allowed[pick]
        self._best = max(self._best, self._found(self._list, totals[pick]))
        if noise is not None:
            # The price is dearer beyond the limit than within it, which damps the swings.
            pick = (merit - self.price * (0.8 * totals + 0.4 * excess) + noise[allowed]).argmax()
        self._change(place, allowed[pick], 1)

    def _vacate(self, place: int) -> Indices:
        """Empty a place, and give the candidates that the quotas and their relatives let in."""
        if (leaving := self._list[place]) >= 0:
            self._change(place, leaving, -1)
        allowed = self._blocked == 0
        for groups in self._groups:
            allowed &= (self._filled < self._quotas[:, 1])[groups]
            if leaving >= 0 and self._filled[groups[leaving]] < self._quotas[groups[leaving], 0]:
                allowed &= groups == groups[leaving]
        return np.flatnonzero(allowed)

    def _change(self, place: int, candidate: int, sign: int) -> None:
        for line in self._lines[:, candidate]:
            self._total += 2 * sign * self._pull[line] + self._alike[line, line]
            self._pull += sign * self._alike[line]
        if self._close is not None:
            self._blocked += sign * self._close[candidate]
        self._blocked[candidate] += sign
        self._filled[self._groups[:, candidate]] += sign
        self._size += sign
        self._list[place] = candidate if sign > 0 else -1

    def _with_each(self) -> Floats:
        """u'Ku, for the uses u of the lines, if each candidate in turn were added."""
        return np.asarray(sum(2 * self._pull[its] for its in self._lines) + self._own + self._total)

    def _limit(self, size: int) -> float:
        return self._most * (size * len(self._lines)) ** 2

    def _found(self, places: Indices, total: float) -> _Found:
        places = places[places >= 0]
        room = min(0, 1 - total / self._limit(len(places)))
        merit = self._merit[places].sum() / self._spread
        return _Found(len(places), round(float(room), 11), round(float(merit), 9), places)
