"""Folds as each set of traits sees them, and the plain way to predict one: refitting."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

import attrs
import numpy as np

from sowcast.genetics import Relationship
from sowcast.interfaces import (
    Design,
    Floats,
    Fold,
    Indices,
    Job,
    Mask,
    Records,
    State,
    Terms,
    complete_records,
)
from sowcast_plugins.mixed.one_kernel.absorption import AbsorbedRecords
from sowcast_plugins.mixed.one_kernel.likelihood import Likelihood
from sowcast_plugins.mixed.one_kernel.solution import Factored
from sowcast_plugins.mixed.one_kernel.spaces import NothingToLearnError, Space


@attrs.frozen(eq=False)
class TraitGroup:
    """Traits that have the same records, covariates and folds, and so share all but REML."""

    terms: Sequence[Terms]
    usable: Mask
    folds: Sequence[Fold]

    @classmethod
    def gather(cls, records: Records, folds: Mapping[Terms, Sequence[Fold]]) -> list[TraitGroup]:
        """Sort the traits into trait groups."""
        pools = {id(fold.pool): fold.pool for own in folds.values() for fold in own}
        pooled = np.unique(np.concatenate(list(pools.values())))
        alike = defaultdict(list)
        for terms, own in folds.items():
            usable = np.zeros(len(records), bool)
            usable[pooled] = complete_records(records.take(pooled), terms, [terms.trait])
            alike[terms.covariates, usable.tobytes(), tuple(own)].append(terms)
        return [
            cls(terms, np.frombuffer(usable, bool), own)
            for (_, usable, own), terms in alike.items()
        ]


@attrs.frozen(eq=False)
class FoldCase:
    """One fold of one trait group. Its arrays are record indices, of usable records only."""

    key: tuple[int, int]
    """The numbers of the trait group and of its fold."""
    terms: Sequence[Terms]
    pool: Indices
    removed: Indices
    wanted: Indices
    """The records to predict."""

    @property
    def training(self) -> Indices:
        """The records to fit."""
        return np.setdiff1d(self.pool, self.removed, assume_unique=True)


@attrs.frozen(eq=False)
class FoldData:
    """What all folds draw on."""

    records: Records
    rows: Indices
    """Each record's row in the relationship matrix."""
    relationship: Relationship
    phenotypes: Mapping[str, Floats]

    def measured(self, records: Indices, terms: Sequence[Terms]) -> Floats:
        """Records × traits phenotypes."""
        return np.column_stack([self.phenotypes[one.trait][records] for one in terms])

    def design(self, records: Indices, terms: Sequence[Terms]) -> Design:
        """The design that these traits share."""
        return Design.of(self.records.take(records), terms[0])

    def fixed_parts(self, case: FoldCase, design: Design, rest: Floats) -> tuple[Floats, Floats]:
        """Xβ̂ of the wanted records and its unseen levels' variance, given y − ĝ in training."""
        wanted = self.records.take(case.wanted)
        parts = [design.effects(one).predict(wanted) for one in design.coefficients(rest).T]
        mean, variance = np.stack(parts, axis=-1)
        return mean, variance


def outcome(cases: Sequence[FoldCase], records: Floats, training_sd: Floats) -> State:
    """The results of some cases of one trait group, with a last axis of traits.

    ``records`` holds the prediction, GEBV and variance of their wanted records, end to end.
    """
    keys = np.array([case.key for case in cases])
    return {"keys": keys, "records": records, "training_sd": training_sd}


def refit(fold_data: FoldData, case: FoldCase, job: Job) -> State:
    """Fit the training records afresh. A trait that cannot be fitted gets NaN."""
    predicted, gebv, variance = np.full((3, len(case.wanted), len(case.terms)), np.nan)
    training_sd = np.full((1, len(case.terms)), np.nan)
    records = case.training
    training = AbsorbedRecords.of(
        fold_data.design(records, case.terms),
        fold_data.rows[records],
        fold_data.measured(records, case.terms),
    )
    traits = training.informative()
    if traits.any():
        training = training.of_traits(traits)
        lines, line = np.unique(fold_data.rows[case.wanted], return_inverse=True)
        with suppress(NothingToLearnError), job.threaded_blas():
            space = Space.smaller(fold_data.relationship, training.lines, training.absorption)
            values, predictions, pev, noise = _fit(space, training, lines, job)
            rest = training.phenotypes - values[training.line_of_record]
            fixed, unseen = fold_data.fixed_parts(case, training.design, rest)
            gebv[:, traits] = predictions[line]
            predicted[:, traits] = fixed + predictions[line]
            variance[:, traits] = pev[line] + unseen + noise
            training_sd[:, traits] = values.std(axis=0)
    return outcome([case], np.array([predicted, gebv, variance]), training_sd)


def _fit(space: Space, training: AbsorbedRecords, lines: Indices, job: Job) -> list[Floats]:
    """By trait: the training lines' GEBVs, the GEBVs and PEVs of ``lines``, and σ²e."""
    matrix, totals = space.matrix(job), training.totals()
    likelihood = Likelihood.of(space, matrix, training, job)
    lambdas, noise = likelihood.lambdas, likelihood.residual_variances
    del likelihood  # Its band is as large as half of H.
    solutions, scores = np.empty((len(matrix), len(lambdas))), []
    for trait, lambda_ in enumerate(lambdas):
        last = trait == len(lambdas) - 1
        factored = Factored.of(space, matrix if last else matrix.copy(order="F"), lambda_)
        solutions[:, [trait]] = factored.solve(totals[:, [trait]])
        scores.append(factored.predict(solutions[:, trait], lines, job))
        del factored
    gebv, pev = np.stack(scores, axis=-1)
    return [space.values(solutions), gebv, pev * noise / lambdas, noise]
