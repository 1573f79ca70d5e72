"""Predicts the cases that delete from one decomposition, many at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from sowcast.interfaces import Floats, Indices, Job, State, Terms
from sowcast_plugins.mixed.exact_cv.cases import FoldCase, FoldData, outcome, refit
from sowcast_plugins.mixed.exact_cv.deletion import Deleted, Deletion, deletion_cost
from sowcast_plugins.mixed.exact_cv.spectrum import Spectrum
from sowcast_plugins.mixed.one_kernel.absorption import MIN_RESIDUAL_DF, AbsorbedRecords
from sowcast_plugins.mixed.one_kernel.spaces import NothingToLearnError

_BATCH_NUMBERS = 1 << 22
_LEAST_SHARE = 1e-5
"""A fold that leaves less of the sum of squares, as by deleting a wild record, is refitted."""
_LONG = 1000
"""Pools of more lines than this show progress and keep checkpoints."""


@attrs.frozen(eq=False)
class Batch:
    """Cases of one trait group that delete equally many records and predict equally many lines."""

    cases: Sequence[FoldCase]
    deleted: Indices
    """Cases × records, as places in the pool."""
    lines: Indices
    """Cases × sorted rows of the relationship matrix."""

    @cached_property
    def wanted(self) -> Indices:
        """The records to predict, case after case."""
        return np.concatenate([case.wanted for case in self.cases])

    @cached_property
    def fold_of_wanted(self) -> Indices:
        """The case of each of them."""
        return np.repeat(np.arange(len(self.cases)), [len(case.wanted) for case in self.cases])

    def cost(self, lines: int, size: int) -> float:
        """For a pool of so many lines and eigenvalues."""
        deleted, predicted = self.deleted.shape[1], self.lines.shape[1]
        each = deletion_cost(lines, size, deleted, predicted, len(self.cases[0].terms))
        return len(self.cases) * float(each)


@attrs.frozen(eq=False)
class Decomposition:
    """Records to decompose once, for the traits that any of the cases have."""

    pool: Indices
    cases: Sequence[FoldCase]

    @property
    def terms(self) -> list[Terms]:
        """In the order of the spectrum's columns."""
        return list(dict.fromkeys(terms for case in self.cases for terms in case.terms))

    def predict(self, fold_data: FoldData, job: Job) -> list[State]:
        """The outcomes of all the cases."""
        terms = self.terms
        # A trait's missing records are deleted from each of its folds, so any value will do.
        phenotypes = fold_data.measured(self.pool, terms)
        phenotypes = np.where(np.isnan(phenotypes), np.nanmean(phenotypes, axis=0), phenotypes)
        predicted = fold_data.rows[np.concatenate([case.wanted for case in self.cases])]
        try:
            with job.threaded_blas():
                design = fold_data.design(self.pool, terms)
                training = AbsorbedRecords.of(design, fold_data.rows[self.pool], phenotypes)
                spectrum = Spectrum.of(fold_data.relationship, training, predicted, job)
        except NothingToLearnError:
            return [refit(fold_data, case, job) for case in self.cases]
        long = len(training.lines) > _LONG
        batches = self._batches(fold_data, len(training.lines))
        return job.child("batches").map(
            _Decomposed.predict,
            _Decomposed(fold_data, self.pool, terms, spectrum),
            batches,
            label="Deleting folds" if long else "",
            keep=long,
            threads=True,
            costs=[batch.cost(len(training.lines), len(spectrum.eigenvalues)) for batch in batches],
        )

    def _batches(self, fold_data: FoldData, width: int) -> list[Batch]:
        """The largest come first, so that the workers finish together."""
        gaps: dict[int, Indices] = {}
        alike = defaultdict(list)
        for case in self.cases:
            trait_group = case.key[0]
            if trait_group not in gaps:
                gaps[trait_group] = np.setdiff1d(self.pool, case.pool, assume_unique=True)
            deleted = np.searchsorted(self.pool, np.concatenate([case.removed, gaps[trait_group]]))
            lines = np.unique(fold_data.rows[case.wanted])
            alike[len(deleted), len(lines), trait_group].append((case, deleted, lines))
        batches = []
        for (count, predicted, _), members in sorted(alike.items(), reverse=True):
            step = max(1, _BATCH_NUMBERS // (max(count, predicted) * max(width, 40 * count)))
            for start in range(0, len(members), step):
                cases, *arrays = zip(*members[start : start + step], strict=True)
                batches.append(Batch(cases, *map(np.array, arrays)))
        return batches


@attrs.frozen(eq=False)
class _Decomposed:
    """What every batch of one pool draws on."""

    fold_data: FoldData
    pool: Indices
    terms: Sequence[Terms]
    spectrum: Spectrum

    def predict(self, batch: Batch, job: Job) -> State:
        """Delete all the folds at once, then finish the few that need work of their own."""
        training = self.spectrum.training
        traits = np.array([self.terms.index(one) for one in batch.cases[0].terms])
        with job.threaded_blas():
            deletion = Deletion.of(self.spectrum, batch.deleted, traits)
            solved = [deletion.solve(*each) for each in enumerate(deletion.lambdas(job).T)]
            values = np.array([one.training_values(job) for one in solved])
            records = self._records(batch, solved, job)
        sds = _training_sds(deletion, values)

        imprecise = np.min([one.shares for one in solved], axis=0) < _LEAST_SHARE
        doubtful = (deletion.residual_df < MIN_RESIDUAL_DF) | ~training.informative()[traits].all()
        # With a level lost or a record from elsewhere, the pool's design cannot give Xβ̂.
        elsewhere = np.bincount(batch.fold_of_wanted, ~np.isin(batch.wanted, self.pool)) > 0
        for fold in np.flatnonzero(imprecise | doubtful | elsewhere | (deletion.lost > 0)).tolist():
            case, own = batch.cases[fold], batch.fold_of_wanted == fold
            if imprecise[fold] or doubtful[fold]:
                again = refit(self.fold_data, case, job)
                records[:, own], sds[fold] = again["records"], again["training_sd"]
            else:
                mean, unseen = self._own_fixed_parts(case, values[:, fold])
                records[0, own] = mean + records[1, own]
                records[2, own] += unseen
        return outcome(batch.cases, records, sds)

    def _records(self, batch: Batch, solved: Sequence[Deleted], job: Job) -> Floats:
        """The wanted records' predictions, GEBVs and variances, by the pool's design."""
        rows, diagonal = (
            self.spectrum.rows[batch.lines],
            self.fold_data.relationship.diagonal[batch.lines],
        )
        by_line = np.stack([one.predict(rows, diagonal, job) for one in solved], axis=-1)
        # Each fold's lines are sorted, so one search finds them all when the folds are set apart.
        fold, apart = batch.fold_of_wanted, len(self.spectrum.rows) * np.arange(len(batch.cases))
        keys = (batch.lines + apart[:, None]).ravel()
        line = keys.searchsorted(self.fold_data.rows[batch.wanted] + apart[fold])
        gebv, pev = by_line.reshape(2, len(keys), -1)[:, line]
        fixed = _fixed_parts(solved, self.pool[:-1].searchsorted(batch.wanted), fold)
        return np.array([fixed + gebv, gebv, pev + _record_variances(solved)[fold]])

    def _own_fixed_parts(self, case: FoldCase, values: Floats) -> tuple[Floats, Floats]:
        """`FoldData.fixed_parts` by the case's own design, given traits × lines GEBVs."""
        fold_data, records = self.fold_data, case.training
        gebv = values[:, self.spectrum.rows[fold_data.rows[records]]].T
        rest = fold_data.measured(records, case.terms) - gebv
        return fold_data.fixed_parts(case, fold_data.design(records, case.terms), rest)


def _fixed_parts(solved: Sequence[Deleted], records: Indices, fold: Indices) -> Floats:
    """Xβ̂ of some of the pool's records, each from its own fold."""
    deletion = solved[0].deletion
    design, phenotypes = deletion.spectrum.training.design, deletion.spectrum.training.phenotypes
    means = design.matrix[records] @ design.coefficients(phenotypes[:, deletion.traits])
    basis = design.basis(records) / np.sqrt(design.weights[records, None])
    shifts = [np.vecdot(basis, one.fixed_shifts()[fold]) for one in solved]
    parts: Floats = means - np.transpose(shifts)
    return parts


def _record_variances(solved: Sequence[Deleted]) -> Floats:
    """Folds × traits: the residual variance of a record like those that remain."""
    deletion = solved[0].deletion
    squared_errors = 1 / deletion.spectrum.training.design.weights
    remaining = squared_errors.sum() - squared_errors[deletion.records].sum(axis=1)
    typical = remaining / (len(squared_errors) - deletion.records.shape[1])
    return np.transpose([typical * one.residual_variances for one in solved])


def _training_sds(deletion: Deletion, values: Floats) -> Floats:
    """Folds × traits SD of traits × folds × lines GEBVs, over the lines that keep a record."""
    line = deletion.spectrum.training.line_of_record
    remaining = np.tile(np.bincount(line).astype(np.int32), (len(deletion.records), 1))
    np.subtract.at(remaining, (np.arange(len(remaining))[:, None], line[deletion.records]), 1)
    return np.transpose([trait.std(axis=1, where=remaining > 0) for trait in values])
