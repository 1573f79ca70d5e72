"""Lays predictions beside their records, with the fixed effects regressed out of both."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd

from sowcast.arrays import Floats, Indices, Labels
from sowcast.data.design import Design
from sowcast.data.terms import Terms
from sowcast.interfaces.scheme import MIN_TRAINING_LINES
from sowcast.validation.data import ValidationData
from sowcast.validation.drift import References
from sowcast.validation.folds import PredictionTasks
from sowcast.validation.parents import PARENTS_TESTED, parents_tested
from sowcast.validation.plan import TEST, UNTESTED, Analysis, Plan, Split
from sowcast.validation.predicting import VALUES, FoldResults
from sowcast.validation.training import Training

LABELS = ["trait", "model", "scheme", "by", "group", "train_group", "id", "environment"]
PREDICTIONS = [*LABELS, "observed", "adjusted", *VALUES, "adjusted_gebv"]
PREDICTIONS += ["line", "retested", "fold", "reciprocal", "group_gebv", "group_score"]
NO_COVARIATES = "none"

_ROUNDING = 1e-9


@attrs.frozen(eq=False)
class _Results:
    """One trait's `VALUES` by the sorted `FoldResults.keys`, and a last column of NaN."""

    keys: Indices
    records: int
    values: Floats

    def of(self, tasks: PredictionTasks) -> Floats:
        wanted = tasks.training * self.records + tasks.record
        places = np.searchsorted(self.keys, wanted)
        return self.values[:, np.where(np.append(self.keys, -1)[places] == wanted, places, -1)]


@attrs.frozen(eq=False)
class Tabulator:
    """Makes a row for each prediction asked for. One that could not be made has a ``reason``.

    With ``within``, each record's ``level`` of that column is regressed out too, which gives
    ``adjusted_within``, ``gebv_within`` and ``score_within``.
    """

    gathered: ValidationData
    plan: Plan
    within: str | None
    _designs: dict[tuple[Any, ...], Design] = attrs.field(factory=dict)

    def tables(self, analysis: Analysis, outcomes: FoldResults) -> Iterator[pd.DataFrame]:
        """A table for each phenotype column and each split."""
        records = self.gathered.data.records
        keys = outcomes.keys(len(records))
        for trait in analysis.columns:
            observed = records.numbers(trait)
            values = np.column_stack([outcomes.values[trait], np.full(len(VALUES), np.nan)])
            results = _Results(keys, len(records), values)
            training = Training(self.gathered, self.plan, analysis.usable & ~np.isnan(observed))
            for split in self.plan.splits[analysis]:
                order = _in_order(split)
                if split.scheme != UNTESTED:
                    order = order[~np.isnan(observed[split.requests.record[order]])]
                asked = split.requests.where(order)
                columns: dict[str, Any] = dict(zip(VALUES, results.of(asked), strict=True))
                columns |= {
                    "trait": trait,
                    "model": analysis.name,
                    "covariates": covariates_of(analysis.terms),
                    "scheme": split.scheme,
                    "by": split.by,
                    "group": split.groups[asked.record],
                    "train_group": asked.train_group,
                    "id": records.ids[asked.record],
                    "environment": records.environments[asked.record],
                    "observed": observed[asked.record],
                    "reason": _reasons(outcomes, asked, columns["score"]),
                    "line": self.gathered.line_ids[asked.record],
                    **training.columns(split, asked),
                }
                if split.scheme != UNTESTED:
                    unbounded = training.cannot_bound(asked)
                    columns["low"][unbounded] = columns["high"][unbounded] = np.nan
                    columns |= self._adjust(analysis.terms, split, order, columns, results)
                    if self.gathered.data.pedigree:
                        columns[PARENTS_TESTED] = parents_tested(
                            self.gathered.data, outcomes.folds, training.measured, asked
                        )
                yield pd.DataFrame(columns)

    def _adjust(
        self, terms: Terms, split: Split, order: Indices, columns: dict[str, Any], results: _Results
    ) -> dict[str, Any]:
        terms = self.gathered.test_terms(terms) if split.scheme == TEST else terms
        asked = split.requests.where(order)

        values = np.array([columns[name] for name in ("observed", "gebv", "score")])
        names = ["adjusted", "adjusted_gebv", "score"]
        rows = [*self._residuals(terms.fixed, terms.covariates, asked, values)]
        errors = np.full(len(split.requests.record), np.nan)
        errors[order] = rows[0] - rows[1]

        def adjusted(references: References | None, fixed: tuple[str, ...], kept: Any) -> Floats:
            steady = np.where(kept, values, np.nan)
            if references:
                steady[1:] -= references.drift(results.of(references.tasks)[-2:], errors)[:, order]
            return self._residuals(fixed, terms.covariates, asked, steady)

        if split.group_references:
            names += ["group_gebv", "group_score"]
            rows += [*adjusted(split.group_references, terms.fixed, True)[1:]]
        if self.within:
            level = self.gathered.data.records.labels(self.within)[asked.record]
            left = adjusted(split.level_references, (*terms.fixed, self.within), level != "")
            cells = [columns["group"], asked.train_group, level]
            means = pd.DataFrame(left.T).groupby(cells).transform("mean").to_numpy().T
            names += ["level", "adjusted_within", "gebv_within", "score_within"]
            rows += [level, *_without_rounding(left - means, left)]
        return dict(zip(names, rows, strict=True))

    def _residuals(
        self,
        fixed: tuple[str, ...],
        covariates: tuple[str, ...],
        asked: PredictionTasks,
        values: Floats,
    ) -> Floats:
        """Regress the terms out of each row, over the predictions of each ``train_group``."""
        residuals = np.full_like(values, np.nan)
        train_group = np.where(np.isnan(values[-1]), -1, pd.factorize(asked.train_group)[0])
        for number in range(train_group.max(initial=-1) + 1):
            rows = np.flatnonzero(train_group == number)
            if len(rows):
                rows = rows[np.argsort(asked.record[rows], kind="stable")]
                design = self._design(Terms("", fixed, covariates), asked.record[rows])
                left = design.residuals(values[:, rows].T).T
                residuals[:, rows] = _without_rounding(left, values[:, rows])
        return residuals

    def _design(self, terms: Terms, rows: Indices) -> Design:
        if (key := (terms, rows.tobytes())) not in self._designs:
            self._designs[key] = Design.of(self.gathered.data.records.take(rows), terms)
        return self._designs[key]


def covariates_of(terms: Terms) -> str:
    """What the column ``covariates`` holds."""
    return " + ".join(terms.covariates) or NO_COVARIATES


def natural_order(labels: Labels) -> Indices:
    """Each label's rank, with 2 before 10."""
    codes, names = pd.factorize(labels)
    keys = [_natural(str(name)) for name in names]
    ranks = np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
    return ranks.astype(np.intp)[codes]


def _reasons(outcomes: FoldResults, asked: PredictionTasks, score: Floats) -> Labels:
    """Why each prediction could not be made, or nothing if it was."""
    reasons, missed = np.full(len(score), "", object), np.isnan(score)
    too_few = f"fewer than {MIN_TRAINING_LINES} lines are left to train on"
    reasons[missed] = [outcomes.failures.get(n, too_few) for n in asked.training[missed].tolist()]
    return reasons


def _natural(name: str) -> list[tuple[int, str]]:
    return [(len(part) * (place % 2), part) for place, part in enumerate(re.split(r"(\d+)", name))]


def _in_order(split: Split) -> Indices:
    asked = split.requests
    group = natural_order(split.groups)[asked.record]
    return np.lexsort((asked.record, natural_order(asked.train_group), group))


def _without_rounding(residuals: Floats, values: Floats) -> Floats:
    """Make zero what is left of values that were explained in full, so that it does not score."""
    size = np.fmax.reduce(np.abs(values), axis=1, keepdims=True, initial=0)
    return np.where(np.abs(residuals) <= _ROUNDING * size, 0, residuals)
