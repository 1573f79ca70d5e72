"""What a line without genotypes has from its genotyped relatives (Fernando et al. 2014).

Its value is Wa + ε. W holds the dosages that the pedigree leads one to expect. ε, the remainder,
covaries by the pedigree, and is 0 in a genotyped line. Together they have the covariance H.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from sowcast.genetics import (
    TILE,
    Dosages,
    PedigreeRelationship,
    SingleStep,
    outbred_variance,
)
from sowcast.interfaces import Dataset, Floats, Indices, Job, Labels, Pedigree, log, some_of
from sowcast_plugins.mixed.blocks import incidence

_CELLS_AT_ONCE = 1 << 23


@attrs.frozen(eq=False)
class Inherited:
    """Of some lines without genotypes. Covariances are on the scale of G."""

    dosages: Dosages
    """Their expected W."""
    variances: Floats
    """Of their remainders."""
    covariances: Floats
    """Of their remainders, with those of the tested lines."""


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Lineage:
    """A pedigree that holds every genotyped line and every tested one."""

    pedigree: Pedigree
    genotyped: Labels
    dosages: Dosages
    """W of the genotyped lines."""
    tested: Labels
    unit: float = 1.0
    """What puts A on the scale of G. It is about 2 for inbred lines."""
    base: float = 0.0
    """The mean of A₂₂: the variance of the genotyped lines' mean about the founders'."""

    @classmethod
    def of(cls, data: Dataset, tested: Labels, means: Floats) -> Lineage:
        """Before the scales of A and G are matched."""
        assert data.pedigree
        genotypes = data.genotypes
        return cls(
            pedigree=data.pedigree.with_founders(genotypes.lines),
            genotyped=genotypes.lines,
            dosages=Dosages(genotypes, means),
            tested=tested,
        )

    def tuned(self) -> Lineage:
        """So that A₂₂ and G have the same mean and mean diagonal."""
        if not len(rows := self._step.genotyped):
            return self
        pedigree = self._step.relationship
        base = float(pedigree.gene_flow(rows).mean(axis=0) ** 2 @ pedigree.mendelian)
        among = float(pedigree.diagonal[rows].mean()) - base
        return attrs.evolve(
            self, unit=self.dosages.variance_among() / self.scale / among, base=base
        )

    @property
    def scale(self) -> float:
        """What WW' is divided by."""
        return outbred_variance(self.dosages.means, self.dosages.genotypes.ploidy) or 1.0

    @property
    def inbreeding(self) -> Floats:
        """Of the tested lines, by the pedigree."""
        pedigree = self._step.relationship
        own = pedigree.diagonal[self._known.rows(self.tested)]
        return (own - 1) / (pedigree.ploidy - 1)

    @cached_property
    def rows(self) -> Indices:
        """Each tested line's place among the genotyped ones, or −1."""
        return self.rows_of(self.tested)

    def rows_of(self, ids: Labels) -> Indices:
        """The same of any lines."""
        return _places(self.genotyped, ids)

    @cached_property
    def informative(self) -> Dosages:
        """The genotyped lines that are tested, or that tell of one that is."""
        return self.dosages.take(self._informative)

    def shares(self, term: str) -> Floats:
        """Tested × `informative` lines: what gives the former their part of a term.

        Dominance is not inherited: a line without genotypes has the mean of the tested others.
        """
        if term == "additive":
            return self._of_tested[0][:, self._informative]
        shares = incidence(self.rows, len(self.genotyped))[:, self._informative].toarray()
        shares[self.rows < 0] = shares[self.rows >= 0].mean(axis=0)
        return np.asarray(shares)

    def remainder(self) -> Floats:
        """The covariance of ε among the tested lines, as a new matrix."""
        gaps = self._gaps
        return self.unit * (self._of_tested[1] + self.base * np.outer(gaps, gaps))

    def matrix(self, term: str, columns: Dosages, scale: float, job: Job) -> Floats:
        """A term's relationships among the tested lines, from its `informative` columns."""
        shape = len(self.tested), len(self.tested)
        matrix = self.remainder() if term == "additive" else np.zeros(shape)
        if len(columns):
            shares, products = self.shares(term), columns.cross(columns, job)
            with job.threaded_blas():
                matrix += shares @ (products / scale) @ shares.T
        return matrix

    def inherit(self, ids: Labels, cases: Dataset) -> Iterator[Inherited]:
        """For runs of any lines of the cases' pedigree.

        Genes are followed back to lines that the cases have genotypes of, or that are known here.
        Each step on the way adds its Mendelian sampling.
        """
        assert cases.pedigree
        self._doubt_other_parents(cases.pedigree)
        family = self.pedigree.extended(cases.pedigree).ancestry(ids)
        descent = PedigreeRelationship(family, cases.genotypes.ploidy)
        new = _places(cases.genotypes.lines, family.ids)
        known = np.where(new < 0, self._known.rows(family.ids), -1)
        stop, tested = (new >= 0) | (known >= 0), self._known.rows(self.tested)
        candidates = Dosages(cases.genotypes, self.dosages.means)
        for run in self._runs(family.rows(ids)):
            flow = descent.gene_flow(run, stop)
            on_new = (flow @ incidence(new, len(candidates))).toarray()
            on_known = flow @ incidence(known, len(self._known))
            shares, remainder = self._step.split(on_known)
            gaps = shares.sum(axis=1) + on_new.sum(axis=1) - 1
            variances = flow.power(2) @ (descent.mendelian * ~stop) + self.base * gaps**2
            variances += on_known.multiply(remainder).sum(axis=1)
            covariances = remainder[:, tested] + self.base * np.outer(gaps, self._gaps)
            centred = _mixed(self.dosages, shares) + _mixed(candidates, on_new)
            calls = (centred + candidates.means[:, None]).astype(np.float32)
            expected = attrs.evolve(cases.genotypes, lines=family.ids[run], calls=calls)
            dosages = Dosages(expected, candidates.means)
            yield Inherited(dosages, self.unit * variances, self.unit * covariances)

    @cached_property
    def _known(self) -> Pedigree:
        """The other lines have no descendant that anything is known of."""
        return self.pedigree.ancestry(np.append(self.genotyped, self.tested))

    @cached_property
    def _step(self) -> SingleStep:
        pedigree = PedigreeRelationship(self._known, self.dosages.genotypes.ploidy)
        return SingleStep(pedigree, self._known.rows(self.genotyped))

    @cached_property
    def _of_tested(self) -> tuple[Floats, Floats]:
        """Their rows of P, and E among them."""
        rows, shares, remainders = self._known.rows(self.tested), [], []
        for run in self._runs(rows):
            own, remainder = self._step.split(incidence(run, len(self._known)))
            shares.append(own)
            remainders.append(remainder[:, rows])
        return np.vstack(shares), np.vstack(remainders)

    @cached_property
    def _informative(self) -> Indices:
        return np.flatnonzero(self._of_tested[0].any(axis=0))

    @cached_property
    def _gaps(self) -> Floats:
        """Values count from the genotyped lines' mean, which other lines share only in part."""
        gaps: Floats = self._of_tested[0].sum(axis=1) - 1
        return gaps

    def _runs(self, rows: Indices) -> list[Indices]:
        size = min(TILE, 1 + _CELLS_AT_ONCE // (1 + len(self._known)))
        return np.split(rows, range(size, len(rows), size))

    def _doubt_other_parents(self, given: Pedigree) -> None:
        rows = self.pedigree.rows(given.ids)
        theirs, ours = np.sort(given.parent_ids), np.sort(self.pedigree.parent_ids[rows])
        differ = (rows >= 0) & (given.generations > 0) & (theirs != ours).any(axis=1)
        if differ.any():
            log.warning(
                f"{given.source} gives {differ.sum():,} lines other parents than the model was "
                f"fitted with ({some_of(given.ids[differ])}). The model's stand: fit it again."
            )


def _places(lines: Labels, ids: Labels) -> Indices:
    return pd.Index(lines, dtype=object).get_indexer(pd.Index(ids, dtype=object))


def _mixed(lines: Dosages, shares: Floats) -> Floats:
    """Markers × k: W' times k × lines shares, most of whose lines may have none."""
    if not len(used := np.flatnonzero(shares.any(axis=0))):
        return np.zeros((len(lines.means), len(shares)))
    return lines.take(used).transposed_times(shares[:, used].T)
