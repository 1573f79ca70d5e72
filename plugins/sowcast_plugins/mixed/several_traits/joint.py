"""The mixed models of some traits, joined by the covariances of their terms.

Each trait is first fitted alone, with the terms that its own records can show. That settles the
variances of its blocks and trends, which are independent between traits, and how its trials differ.
The terms on and within lines then get a covariance among the traits that have them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy.sparse import block_diag, csr_array

from sowcast.genetics import Dosages, Relationship
from sowcast.interfaces import Dataset, Floats, Indices, Job, Mask
from sowcast_plugins.mixed.absorbed import Absorbed
from sowcast_plugins.mixed.equations import Equations, LineKernel
from sowcast_plugins.mixed.estimates import Estimates
from sowcast_plugins.mixed.factors import labels_of
from sowcast_plugins.mixed.fit import Dominance, OwnEffects
from sowcast_plugins.mixed.model import SCALE
from sowcast_plugins.mixed.one_kernel.absorption import Absorption
from sowcast_plugins.mixed.several_traits.posterior import JointPosterior
from sowcast_plugins.mixed.several_traits.search import (
    Correlations,
    Optimum,
    Search,
    starting_correlations,
)
from sowcast_plugins.mixed.several_traits.solved import SolvedTraits
from sowcast_plugins.mixed.solution import Solution
from sowcast_plugins.mixed.stacked import Coding
from sowcast_plugins.mixed.terms import OnLines, ResidualPart, WithinLines, residual
from sowcast_plugins.mixed.trait import tested_lines

MOST_LEVELS = 6000
"""With more pairs of line and trait, the covariances are estimated from some of the lines."""
_COLUMNS = {"line:environment": "id:environment"}
_HETEROSIS = "heterosis"
"""It is one effect for each trait, which is too few to show a covariance."""


@attrs.frozen(eq=False, slots=False)
class JointModel:
    """An observation is one trait of one record. They run trait by trait."""

    data: Dataset
    alone: Sequence[Estimates]
    measured: Mask
    """Traits × records."""
    job: Job

    def solve(self, how: Correlations) -> SolvedTraits[JointPosterior]:
        """REML, and then every effect from all records."""
        used = self._lines_for_reml()
        lines = np.flatnonzero(used)
        matrices = {n: its.take(lines).matrix(self.job) for n, its in self._relationships.items()}
        solve = partial(Solution, self.equations(used, matrices))
        optimum = self.search.run(solve, how, self.job)
        del solve, matrices

        absorbed = Absorbed.of(self.equations(np.ones_like(used), {}), optimum.shrunk)
        observed, incidence = absorbed.equations.observed, absorbed.incidence
        posterior, whitened = self._posterior(absorbed, optimum)
        totals = whitened @ (incidence.T @ absorbed.residuals(observed)[0])
        effects = posterior.effects(
            posterior.absorption.transposed_solve(totals[:, None]), self.job
        )
        values = posterior.values(effects)[:, 0] / self._level_scales
        others = absorbed.residuals(observed - incidence @ values)[1]
        ends = np.cumsum([len(its.absorbed.precisions) for its in self.alone])
        constant = sum(its.model.likelihood_constant for its in self.alone)
        return SolvedTraits(
            optimum=optimum,
            scales=self._scales,
            log_likelihood=optimum.log_likelihood + constant if used.all() else None,
            posterior=posterior,
            parts=[
                self._parts(trait, optimum, posterior, effects, own)
                for trait, own in enumerate(np.split(others, ends[:-1]))
            ],
        )

    @cached_property
    def search(self) -> Search:
        """What is held is each trait's heterosis, and then the scales of each trait's trials."""
        guesses: dict[str, Floats] = {}
        for trait in range(len(self.alone)):
            for name, _, variance in self._joined_terms(trait):
                guesses.setdefault(name, np.zeros(len(self.alone)))[trait] = variance
        heterosis = guesses.pop(_HETEROSIS, np.zeros(len(self.alone)))
        of_trait, record = self.measured.nonzero()
        observed = pd.Series(np.concatenate([its.model.observed for its in self.alone]))
        means = observed.groupby([self._lines[1][record], of_trait]).mean().unstack().to_numpy()
        # In one order whatever the order of the traits, with the residual last.
        names = sorted(guesses, key=lambda name: (name == "residual", name))
        held = np.concatenate([heterosis, *self._trial_scales])
        return Search({name: guesses[name] for name in names}, starting_correlations(means), held)

    def equations(self, used: Mask, matrices: Mapping[str, Floats]) -> Equations:
        """Of the records of the ``used`` lines, among which ``matrices`` are the relationships."""
        line, place = self._lines[1], used.cumsum() - 1
        kept = [used[line[own]] for own in self.measured]
        parts = [
            its.absorbed.equations if own.all() else its.model.equations(np.flatnonzero(own))
            for its, own in zip(self.alone, kept, strict=True)
        ]
        firsts = np.cumsum([0, *(part.levels for part in parts)])
        known = np.concatenate([its.absorbed.precisions for its in self.alone])
        rows = np.flatnonzero(np.concatenate(kept))
        blocks, residual_terms = residual(self._within_lines, rows, self.search.size)
        scale = np.concatenate(list(self._scale_places()))[rows]
        return Equations(
            observed=np.concatenate([part.observed for part in parts]),
            effects=csr_array(block_diag([part.effects for part in parts])),
            rotation=csr_array(block_diag([part.rotation for part in parts])),
            known=known,
            penalties=csr_array((self.search.size, len(known))),
            shared=np.concatenate([part.shared for part in parts]),
            level=np.concatenate([part.level + firsts[n] for n, part in enumerate(parts)]),
            scale=scale if any(part.scale is not None for part in parts) else None,
            lines=[place[np.unique(line[own & used[line]])] for own in self.measured],
            kernels=[LineKernel(matrices.get(n), its) for n, its in self._on_lines.items()],
            residual_blocks=blocks,
            residual_terms=residual_terms,
        )

    @cached_property
    def _lines(self) -> tuple[Dosages, Indices]:
        """The lines that have a record of any trait, and each record's place among them."""
        return tested_lines(self.data)

    @cached_property
    def _scales(self) -> Floats:
        return np.array([its.model.scale for its in self.alone])

    @cached_property
    def _level_scales(self) -> Floats:
        return np.repeat(self._scales, [len(its.model.lines[0]) for its in self.alone])

    @cached_property
    def _coding(self) -> Coding:
        return max((its.model.coding for its in self.alone), key=lambda c: abs(c.mean_deviation))

    @cached_property
    def _relationships(self) -> dict[str, Relationship]:
        own = (item for its in self.alone for item in its.model.relationships.items())
        scales = {name: its.scale for name, its in own}
        lines = self._lines[0]
        return {n: Relationship(self._coding.part(n, lines), scale) for n, scale in scales.items()}

    @cached_property
    def _on_lines(self) -> dict[str, Indices]:
        """By term, which θ each covariance among the traits is."""
        places = self.search.places | {_HETEROSIS: np.diag(1 + np.arange(len(self.alone)))}
        terms = (term for its in self.alone for term in its.model.terms)
        names = sorted({term.labels[0][0] for term in terms if isinstance(term, OnLines)})
        return {name: places[name] for name in names}

    @cached_property
    def _trial_scales(self) -> list[Floats]:
        """For each trait, what multiplies its lines' values in each trial, or a single 1."""
        own = (e.variances[[name == SCALE for name, _ in e.model.labels]] for e in self.alone)
        return [its if len(its) else np.ones(1) for its in own]

    def _scale_places(self) -> Iterator[Indices]:
        """For each trait, the θ that is each record's scale."""
        first = 1 + len(self.alone)
        for its, scales in zip(self.alone, self._trial_scales, strict=True):
            yield first + its.model.trials[0] * (len(scales) > 1)
            first += len(scales)

    def _joined_terms(self, trait: int) -> Iterator[tuple[str, Floats, float]]:
        """Each with its name, its θ in the trait's own model, and its variance in a mean record."""
        model = self.alone[trait].model
        for term, own in model.by_term(self.alone[trait].variances).items():
            name = term.labels[0][0]
            if isinstance(term, WithinLines):
                yield name, own, float(own[term.variance].mean())
            elif name in model.relationships and isinstance(term, OnLines):
                ratio = self._relationships[name].scale / model.relationships[name].scale
                yield name, own, float(own[0]) * ratio
            elif isinstance(term, OnLines):
                yield name, own, float(own[0])

    @cached_property
    def _within_lines(self) -> list[ResidualPart]:
        """Each observation's sd is over that of a mean record."""
        trait, record = self.measured.nonzero()
        found: dict[str, tuple[Indices, Floats]] = {}
        for number, its in enumerate(self.alone):
            for term, own in its.model.by_term(its.variances).items():
                if isinstance(term, WithinLines):
                    name, variances = term.labels[0][0], own[term.variance]
                    if name not in found:
                        found[name] = self._groups(name, trait, record), np.zeros(len(trait))
                    found[name][1][trait == number] = variances * term.weights / variances.mean()

        def places(name: str, one: Indices, other: Indices) -> Indices:
            return self.search.places[name][trait[one], trait[other]]

        return [
            ResidualPart(np.where(its > 0, group, -1), its**0.5, partial(places, name))
            for name, (group, its) in found.items()
        ]

    def _groups(self, name: str, trait: Indices, record: Indices) -> Indices:
        """Of each observation. Traits in rows of their own are of one plot, where that is plain."""
        if name != "residual":
            return self._cells(_COLUMNS.get(name, name).split(":"))[record]
        if (1.0 * self.measured @ self.measured.T).all():
            return record
        terms = self.alone[0].model.trait.terms
        for columns in ["id"], ["id", "environment", *terms.factors, *terms.columns("either")]:
            plot = self._cells(columns)[record]
            repeated = np.isin(plot, plot[pd.MultiIndex.from_arrays([plot, trait]).duplicated()])
            if not repeated.any():
                break
        return np.where(repeated, len(plot) + record, plot)

    def _cells(self, columns: Sequence[str]) -> Indices:
        """Numbers the records, so that those alike in some columns have the same."""
        labels = [labels_of(self.data.records, [name]) for name in columns]
        return pd.MultiIndex.from_arrays(labels).factorize()[0]

    def _lines_for_reml(self) -> Mask:
        """Lines in an order that their DNA decides, and in which every trait gets its share."""
        lines, line = self._lines
        has = np.array([np.bincount(line[own], minlength=len(lines)) > 0 for own in self.measured])
        order = np.argsort(lines.times(np.random.default_rng(0).normal(size=len(lines.means))))
        turn = np.where(has[:, order], has[:, order].cumsum(axis=1), np.inf).min(axis=0)
        order = order[np.argsort(turn, kind="stable")]
        return np.isin(np.arange(len(lines)), order[has.sum(0)[order].cumsum() <= MOST_LEVELS])

    def _posterior(self, absorbed: Absorbed, optimum: Optimum) -> tuple[JointPosterior, csr_array]:
        """With L⁻¹."""
        pattern, (lines, _) = absorbed.equations.level_blocks, self._lines
        root = pattern.cholesky(absorbed.line_weights)
        inverse = pattern.sparse(pattern.inverse(absorbed.line_weights)[0])
        whitening = csr_array(pattern.sparse(root).T @ inverse)
        divisors = {name: its.scale for name, its in self._relationships.items()}
        units = np.outer(self._scales, self._scales)
        return JointPosterior(
            training=lines,
            ids=lines.genotypes.lines,
            lines=absorbed.equations.lines,
            root=root / self._level_scales[pattern.rows],
            absorption=Absorption.of(np.ones(whitening.shape[0]), whitening @ absorbed.loadings.T),
            covariances={
                name: optimum.shrunk[places] * units / divisors.get(name, 1)
                for name, places in self._on_lines.items()
            },
            coding=self._coding,
        ), whitening

    def _together(self, trait: int, optimum: Optimum) -> Estimates:
        """A trait's own model, with the variances that were estimated along with the others'."""
        alone = self.alone[trait]
        slopes = np.zeros((len(alone.variances), len(optimum.variances)))
        names = np.array([name for name, _ in alone.model.labels])
        for name, own, variance in self._joined_terms(trait):
            if name in optimum.places:
                slopes[names == name, optimum.places[name][trait, trait]] = own / variance
        held = ~slopes.any(axis=1)
        variances = alone.variances * held + slopes @ optimum.variances
        covariance = alone.covariance * np.outer(held, held)
        covariance += slopes @ optimum.covariance @ slopes.T
        return Estimates(alone.model, variances, covariance, None, alone.converged)

    def _parts(
        self,
        trait: int,
        optimum: Optimum,
        posterior: JointPosterior,
        effects: Mapping[str, Floats],
        others: Floats,
    ) -> dict[str, Any]:
        estimates, own = self._together(trait, optimum), OwnEffects()
        variances = {name: float(its[trait, trait]) for name, its in posterior.covariances.items()}
        if variances.get("line"):
            table = pd.DataFrame({"effect": effects["line"][:, trait, 0], "unknown": 1.0})
            own = OwnEffects(variances["line"], table.set_index(posterior.ids))
        beside = [name for name in estimates.model.relationships if name != "additive"]
        weights = {name: (variances[name] / variances["additive"]) ** 0.5 for name in beside}
        weighted = [np.empty(0), *(effects[n][:, trait, 0] / its for n, its in weights.items())]
        coding = attrs.evolve(self._coding, weights=weights)
        return estimates.parts_given(others, own) | {
            "effects": effects["additive"][:, trait, 0].copy(),
            "effect_variance": variances["additive"],
            "dominance": Dominance(coding, np.concatenate(weighted)),
            "warnings": list(estimates.warnings()),
        }
