"""Chooses each fold's route: exact from one decomposition, in a bundle, or a fresh fit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sowcast.interfaces import (
    Dataset,
    Floats,
    Fold,
    FoldPredictions,
    Job,
    Prediction,
    State,
    Terms,
    complete_records,
    with_interval,
)
from sowcast_plugins.mixed.bundles import FEW_FOLDS, Bundle
from sowcast_plugins.mixed.choice import Choice
from sowcast_plugins.mixed.exact_cv.folds import exact_folds
from sowcast_plugins.mixed.trait import Trait
from sowcast_plugins.mixed.very_many.system import solves_by_products


def predict_folds(
    data: Dataset,
    folds: Mapping[Terms, Sequence[Fold]],
    choose: Callable[[Dataset], Choice],
    job: Job,
) -> dict[Terms, FoldPredictions]:
    """See `GPModel.predict_folds`. The terms are chosen for each pool."""
    exact: dict[Terms, list[int]] = defaultdict(list)
    bundles: list[Bundle] = []
    for terms, own in folds.items():
        pools = defaultdict(list)
        for number, fold in enumerate(own):
            pools[id(fold.pool)].append(number)
        for numbers in pools.values():
            pool = own[numbers[0]].pool
            pool = pool[complete_records(data.records.take(pool), terms, [terms.trait])]
            choice = choose(known := data.take(pool)) if len(pool) else None
            simple = choice is None or Trait(known, terms, choice).one_kernel
            if choice and len(numbers) <= FEW_FOLDS:
                size = len(np.unique(data.line_of_record[pool])), len(data.genotypes.markers)
                simple &= not solves_by_products(choice, *size)
            if simple and not data.of_relatives.any():
                exact[terms] += numbers
            elif choice:
                bundles += Bundle.deal(data, terms, choice, pool, {n: own[n] for n in numbers})

    results = {terms: _Results(own) for terms, own in folds.items()}
    chosen = {terms: [folds[terms][n] for n in numbers] for terms, numbers in exact.items()}
    for terms, (records, sd) in exact_folds(data, chosen, job).items() if exact else ():
        results[terms].fill(exact[terms], records, sd)
    done = job.child("bundles").map(
        _predict, data, bundles, label="GBLUP" * bool(bundles), keep=True
    )
    for bundle, outcome in zip(bundles, done, strict=True):
        for fold in outcome["folds"]:
            results[bundle.terms].fill([fold["number"]], fold["records"], fold["training_sd"])
    return {terms: own.predictions() for terms, own in results.items()}


def _predict(data: Dataset, bundle: Bundle, job: Job) -> State:
    return bundle.predict(data, job)


class _Results:
    """One trait's predictions, GEBVs and variances, in the order of its folds."""

    def __init__(self, folds: Sequence[Fold]) -> None:
        self._starts = np.cumsum([0, *(len(fold.predict) for fold in folds)])
        self._records = np.full((3, self._starts[-1]), np.nan)
        self._training_sd, self._declined = np.full(len(folds), np.nan), np.ones(len(folds), bool)

    def fill(self, numbers: Sequence[int], records: Floats, training_sd: Floats) -> None:
        places = [np.arange(*self._starts[number : number + 2]) for number in numbers]
        self._records[:, np.concatenate(places)] = records
        self._training_sd[numbers], self._declined[numbers] = training_sd, False

    def predictions(self) -> FoldPredictions:
        prediction: Prediction = with_interval(*self._records)
        return FoldPredictions(prediction, self._training_sd, self._declined)
