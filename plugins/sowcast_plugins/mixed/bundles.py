"""Very many small folds of a model with several terms, with no leak through the variances.

The folds of a pool are dealt into a few bundles. A bundle's variances are estimated without any
record that one of its folds removes. With those known, removing the records S is exact:

    c = P[S, S]⁻¹ (Py)[S]        ŷ[S] = y[S] − c        effects ← effects − C⁻¹M'R⁻¹[:, S] c
"""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from sowcast.interfaces import Dataset, Fold, Indices, InputError, Job, PluginError, State, Terms
from sowcast_plugins.mixed.choice import Choice
from sowcast_plugins.mixed.model import MixedModel
from sowcast_plugins.mixed.search import MOST_LINES, estimate, with_trial_noise
from sowcast_plugins.mixed.single_step import model_class
from sowcast_plugins.mixed.solution import Solution
from sowcast_plugins.mixed.trait import Trait

BUNDLES = 5
FEW_FOLDS = 20
"""Up to so many folds are each fitted afresh."""
_MOST_REMOVED = 2000
_RECORDS_AT_ONCE = 256
_UNKNOWN = 1e3
"""A standardised record with a larger variance has lost all records of one of its fixed effects."""


@attrs.frozen(eq=False)
class Bundle:
    """Folds of one pool. Their arrays are of usable records, as places in the pool, or −1."""

    terms: Terms
    choice: Choice
    pool: Indices
    numbers: Sequence[int]
    folds: Sequence[Fold]

    @classmethod
    def deal(
        cls, data: Dataset, terms: Terms, choice: Choice, pool: Indices, folds: dict[int, Fold]
    ) -> list[Bundle]:
        """Bundles of the numbered folds for which they pay. ``pool`` is of usable records."""
        everything, places, small = np.arange(len(pool)), pd.Index(pool), {}
        for number, fold in folds.items():
            removed = np.searchsorted(pool, np.intersect1d(fold.removed, pool, assume_unique=True))
            inside = np.isin(fold.predict, fold.pool, kind="table").all()
            if inside and 0 < len(removed) <= min(len(pool) / FEW_FOLDS, _MOST_REMOVED):
                predict = places.get_indexer(pd.Index(fold.predict))
                small[number] = Fold(everything, removed, predict)
        if len(small) <= FEW_FOLDS or len(np.unique(data.line_of_record[pool])) > MOST_LINES:
            return []
        dealt = [list(small)[first::BUNDLES] for first in range(BUNDLES)]
        bundles = [cls(terms, choice, pool, own, [small[its] for its in own]) for own in dealt]
        return [bundle for bundle in bundles if 2 * len(bundle.known) >= len(pool)]

    @property
    def known(self) -> Indices:
        """The records that every fold keeps."""
        removed = np.concatenate([fold.removed for fold in self.folds])
        return np.setdiff1d(np.arange(len(self.pool)), removed)

    def predict(self, data: Dataset, job: Job) -> State:
        """For each fold that it can predict: its records' predictions, GEBVs and variances."""
        everything = np.arange(len(self.pool))
        try:
            pool = data.take(self.pool)
            model = model_class(pool).of(Trait(pool, self.terms, self.choice), job, self.known)
            found = estimate(model, self.known)
            model, variances = with_trial_noise(model, found.solution, self.known), found.variances
            del found
        except PluginError:
            raise
        except InputError:
            return {"folds": []}
        with job.threaded_blas():
            solution = Solution(model.equations(everything, model.matrices(everything)), variances)
            sizes = np.cumsum([len(fold.removed) for fold in self.folds]) // _RECORDS_AT_ONCE
            batches = np.split(np.arange(len(self.folds)), np.flatnonzero(np.diff(sizes)) + 1)
            return {"folds": [its for own in batches for its in self._delete(model, solution, own)]}

    def _delete(self, model: MixedModel, solution: Solution, batch: Indices) -> list[State]:
        model.job.check()
        equations, folds = solution.equations, [self.folds[place] for place in batch]
        removed = np.concatenate([fold.removed for fold in folds])
        weights = solution.absorbed.weights[removed]
        totals = weights @ solution.absorbed.matrix
        changes = solution.solve(totals.T.toarray())
        projection = weights[:, removed].toarray() - totals @ changes
        values, counts = model.trait.values, np.bincount(equations.level)
        entries = equations.residual_terms @ solution.variances
        noise = equations.residual_blocks.sparse(entries).diagonal()
        found, start, levels = [], 0, slice(-equations.levels, None)
        for place, fold in zip(batch, folds, strict=True):
            own = slice(start, start := start + len(fold.removed))
            covariance = np.linalg.inv(projection[own, own])
            if not 0 < covariance.diagonal().min() <= covariance.diagonal().max() < _UNKNOWN:
                continue
            errors = covariance @ solution.residuals[fold.removed]
            gebv = model.scale * (solution.effects[levels] - changes[levels, own] @ errors)
            kept = counts > np.bincount(equations.level[fold.removed], minlength=len(counts))
            records = np.full((3, len(fold.predict)), np.nan)
            records[1] = np.where(fold.predict < 0, np.nan, gebv[equations.level[fold.predict]])
            hidden = np.isin(fold.predict, fold.removed)
            wanted = np.searchsorted(fold.removed, fold.predict[hidden])
            records[0, hidden] = values[fold.predict[hidden]] - model.scale * errors[wanted]
            variances = covariance.diagonal()
            if model.trial_noise is not None:
                relative = model.trial_noise[model.trials[0][fold.removed]]
                variances = variances + (relative - 1) * np.minimum(noise[fold.removed], variances)
            records[2, hidden] = model.scale**2 * variances[wanted]
            number, sd = self.numbers[place], float(gebv[kept].std())
            found.append({"number": number, "records": records, "training_sd": sd})
        return found
