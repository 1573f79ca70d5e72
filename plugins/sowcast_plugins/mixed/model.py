"""One trait's records as a mixed model: its random terms, and their equations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Self

import attrs
import numpy as np
import pandas as pd
from scipy.sparse import block_diag, csr_array

from sowcast.genetics import Dosages, Relationship
from sowcast.interfaces import (
    Dataset,
    Design,
    FixedEffects,
    Floats,
    Indices,
    InputError,
    Job,
    require_memory,
)
from sowcast_plugins.mixed import factors
from sowcast_plugins.mixed.agreement import Agreement
from sowcast_plugins.mixed.blocks import incidence
from sowcast_plugins.mixed.choice import MARKER_TERMS, Choice
from sowcast_plugins.mixed.equations import Equations
from sowcast_plugins.mixed.refusals import refuse_uninformative
from sowcast_plugins.mixed.stacked import Coding
from sowcast_plugins.mixed.structures import FLOOR, TrialScales, TrialVariances, Variances
from sowcast_plugins.mixed.terms import (
    FLAT,
    AcrossLines,
    Effects,
    OnLines,
    Scales,
    Term,
    WithinLines,
    lay_out,
)
from sowcast_plugins.mixed.trait import Trait, thinned

SCALE = "genetic scale"
_AGREEMENT_LINES = 600
_GUESSES = {"additive": 0.25, "dominance": 0.05, "heterosis": 0.02, "line": 0.1}


@attrs.frozen(kw_only=True, eq=False, slots=False)
class MixedModel:
    """The variances are those of the trait over ``scale``."""

    trait: Trait
    choice: Choice
    start: FixedEffects
    """Least-squares estimates, which are taken out of the trait beforehand."""
    scale: float
    observed: Floats
    known: Indices | slice
    """The records that may be looked at."""
    job: Job
    trial_noise: Floats | None = None
    """If trials count alike (see `Agreement`): what multiplies the noise in their intervals.

    It is 1 until `with_trial_noise` has seen the errors.
    """

    @classmethod
    def of(cls, trait: Trait, job: Job, known: Indices | None = None) -> Self:
        """Only the ``known`` records, by default all, decide the centre and the scale."""
        records, terms, choice = trait.data.records, trait.terms, trait.choice
        own, seen = trait.design, trait.values
        if known is not None:
            own, seen = Design.of(records.take(known), terms), seen[known]
        refuse_uninformative(own, seen, terms)
        start, scale = own.effects(own.coefficients(seen)), float(own.residuals(seen).std())
        model = cls(
            trait=trait,
            choice=choice,
            start=start,
            scale=scale,
            observed=(trait.values - start.predict(records)[0]) / scale,
            known=slice(None) if known is None else known,
            job=job,
        )
        if choice.residual != "shrunk":
            return model
        (trial, names), line = model.trials, model.lines[1]
        rows = np.arange(len(line))[model.known]
        agreement = Agreement(model.observed[rows], line[rows], trial[rows], len(names))
        some = np.unique(line[thinned(*model.lines, rows, _AGREEMENT_LINES)])
        additive = model.relationships.get("additive")
        if not agreement.in_groups(some, additive.take(some).matrix(job) if additive else None):
            return model
        alike = attrs.evolve(choice, residual="common")
        return attrs.evolve(model, choice=alike, trial_noise=np.ones(len(names)))

    @property
    def data(self) -> Dataset:
        """The trait's."""
        return self.trait.data

    @property
    def design(self) -> Design:
        """The trait's."""
        return self.trait.design

    @cached_property
    def lines(self) -> tuple[Dosages, Indices]:
        """The lines that have records, and each record's place among them."""
        return self.trait.lines

    @cached_property
    def trials(self) -> tuple[Indices, list[str]]:
        """Each record's environment, and their names."""
        trial, names = pd.factorize(self.data.records.environments, sort=True)
        return trial, list(names)

    @cached_property
    def coding(self) -> Coding:
        """With the centre of heterosis, and no weights yet."""
        genotypes = self.data.genotypes
        if "heterosis" not in self.choice.terms:
            return Coding()
        sums = Coding().part("heterosis", Dosages(genotypes, genotypes.means)).dense()
        return Coding(mean_deviation=float(sums.mean()))

    @cached_property
    def relationships(self) -> dict[str, Relationship]:
        """Of the lines that have records, for each term that comes from the markers."""
        found: dict[str, Relationship] = {}
        for name in MARKER_TERMS:
            if name in self.choice.terms:
                columns = self.coding.part(name, self.lines[0])
                found[name] = Relationship(columns, self.scale_of(name, columns))
        return found

    def scale_of(self, name: str, columns: Dosages) -> float:
        """What the products of a term's columns are divided by."""
        whole = Relationship.dominance if name != "additive" else Relationship.additive
        scale = whole(self.data.genotypes).scale
        return max(columns.variance_among(), 1e-6 * scale) if name == "heterosis" else scale

    @cached_property
    def fields(self) -> list[factors.Field]:
        """Those that have spatial terms."""
        terms = self.trait.terms
        return factors.fields_of(self.data.records, terms) if terms.spatial else []

    @cached_property
    def terms(self) -> list[Term]:
        """Every random term. The residual is last."""
        return [*self._on_lines(), *self._by_environment(), *self._factors(), self._residual()]

    @cached_property
    def labels(self) -> list[tuple[str, str]]:
        """The name and the trial of each θ."""
        return [label for term in self.terms for label in term.labels]

    def equations(self, rows: Indices, matrices: Mapping[str, Floats] | None = None) -> Equations:
        """Of some records. Absorbing needs no ``matrices`` of their lines."""
        design, covariates = self.design, len(self.design.covariates)
        known = np.full(design.matrix.shape[1], FLAT)
        known[len(known) - covariates :] *= self._covariate_squares
        fixed = Effects.of(design.matrix, self.trials[0], np.zeros((0, len(known))), known)
        return lay_out(self.observed, self.lines[1], fixed, self.terms, rows, matrices or {})

    def matrices(self, rows: Indices) -> dict[str, Floats]:
        """The relationships among the lines of some records."""
        lines = np.unique(self.lines[1][rows])
        what = f"REML for {self.choice.describe(self.trait.terms)} on {len(lines):,} lines"
        size = 8 * (len(self.relationships) + 2) * len(lines) ** 2
        require_memory(size, what, "Fit fewer terms, or use a larger machine.")
        return {name: its.take(lines).matrix(self.job) for name, its in self.relationships.items()}

    @property
    def likelihood_constant(self) -> float:
        """What a `Solution` of all records leaves out of the log-likelihood."""
        free = sum(field.surface.free for field in self.fields)
        contrasts = len(self.observed) - self.design.rank - free
        constant = (
            contrasts * np.log(2 * np.pi * self.scale**2) + np.log(self._covariate_squares).sum()
        )
        constant += (self.design.rank + free) * np.log(FLAT)
        return -float(constant) / 2

    def by_term(self, variances: Floats) -> dict[Term, Floats]:
        """θ, split up."""
        ends = np.cumsum([len(term.labels) for term in self.terms])
        return dict(zip(self.terms, np.split(variances, ends[:-1]), strict=True))

    @cached_property
    def _covariate_squares(self) -> Floats:
        matrix = self.design.matrix
        covariates = matrix[:, matrix.shape[1] - len(self.design.covariates) :].toarray()
        return np.asarray(np.mean(covariates**2, axis=0) + 1e-300)

    def _on_lines(self) -> Iterator[OnLines]:
        for name, guess in _GUESSES.items():
            if name in self.choice.terms:
                yield OnLines(structure=Variances(guess), labels=[(name, "")])

    def _by_environment(self) -> Iterator[Term]:
        (lines, line), (trial, names) = self.lines, self.trials
        if self.choice.residual == "shrunk":
            labels = [(SCALE, name) for name in names]
            yield Scales(
                structure=TrialScales(np.log(self._mean_squares(trial)) / 2),
                labels=labels,
                scale=trial,
            )
        cells, cell = np.unique(trial * len(lines) + line, return_inverse=True)
        if "line:environment" in self.choice.terms:
            by_trial = self.choice.residual == "shrunk"
            yield self._within("line:environment", cell, np.ones(len(cell)), 0.2, by_trial)
        if "additive:environment" in self.choice.terms:
            additive = self.trait.additive
            counts = np.bincount(cells // len(lines))
            size = 100.0 * float(counts @ counts)
            require_memory(size, "The term additive:environment", "Use --model factor-analytic.")
            members = np.split(cells % len(lines), counts.cumsum()[:-1])
            own = [
                np.linalg.eigh(additive.take(its).matrix(self.job).astype(float)) for its in members
            ]
            yield AcrossLines(
                structure=Variances(0.1),
                labels=[("additive:environment", "")],
                effects=Effects(
                    matrix=incidence(cell),
                    shared=np.zeros(len(cells), bool),
                    penalties=1 / np.concatenate([values for values, _ in own]).clip(FLOOR)[None],
                    rotation=csr_array(block_diag([csr_array(vectors) for _, vectors in own])),
                ),
            )

    def _factors(self) -> Iterator[Term]:
        records, terms, trial = self.data.records, self.trait.terms, self.trials[0]
        for name in terms.random:
            labels = factors.labels_of(records, name.split(":"))
            level, levels = factors.numbered(labels)
            if len(levels) < 2:
                raise InputError(
                    f"{records.source}: the random factor {name} needs two levels or more, and "
                    f"has {len(levels)}. Leave it out."
                )
            if "id" in map(records.column, name.split(":")):
                yield self._within(name, level, 1.0 * (level >= 0), 0.05, False)
            else:
                yield factors.factor(name, name.split(":"), labels, trial)
        if self.fields:
            yield from factors.row_and_column_effects(records, terms, self.fields, trial)
            axes = factors.field_columns(records, terms)[1]
            for field in self.fields:
                yield field.term(len(records), axes)

    def _residual(self) -> WithinLines:
        errors = 1 / self.design.weights
        by_trial = self.choice.residual != "common"
        return self._within(
            "residual", np.arange(len(errors)), errors / errors.mean(), 0.4, by_trial
        )

    def _mean_squares(self, trial: Indices) -> Floats:
        """Of each trial's known records, as if it had a few more like those of all."""
        counts, squares = (
            np.bincount(trial[self.known], x[self.known], trial.max() + 1)
            for x in (np.ones(len(trial)), self.observed**2)
        )
        return (squares + 4) / (counts + 4)

    def _within(
        self, name: str, group: Indices, weights: Floats, guess: float, by_trial: bool
    ) -> WithinLines:
        trial, names = self.trials if by_trial else (np.zeros(len(group), np.intp), [""])
        shrunk = by_trial and self.choice.residual == "shrunk"
        return WithinLines(
            structure=(TrialVariances if shrunk else Variances)(guess * self._mean_squares(trial)),
            labels=[(name, its) for its in names],
            group=group,
            variance=trial,
            weights=weights,
        )
