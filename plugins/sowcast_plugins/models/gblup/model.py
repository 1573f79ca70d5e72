"""GBLUP: a mixed model whose lines covary by their markers, with variances by REML."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

import attrs
import numpy as np

from sowcast.interfaces import (
    Dataset,
    Fold,
    FoldPredictions,
    GPModel,
    Job,
    State,
    Terms,
    from_state,
    option,
    renamed,
    require_memory,
)
from sowcast_plugins.mixed.choice import Choice, Residual, TermName
from sowcast_plugins.mixed.fit import MixedFit, from_version_1
from sowcast_plugins.mixed.folds import predict_folds
from sowcast_plugins.mixed.one_kernel.spaces import LESS_MEMORY, fit_memory
from sowcast_plugins.mixed.refusals import refuse_bad_terms
from sowcast_plugins.mixed.regression import fit_gblup
from sowcast_plugins.mixed.single_step import check_single_step
from sowcast_plugins.mixed.single_step_fit import SingleStepFit, fit_single_step
from sowcast_plugins.mixed.trait import Trait
from sowcast_plugins.mixed.very_many.system import products_memory, solves_by_products


@attrs.frozen(kw_only=True)
class MixedOptions(GPModel):
    """The options that choose a trait's terms, and the checks of its records."""

    supports = GPModel.supports | {"random", "spatial"}

    terms: tuple[Literal["auto", TermName], ...] = option(
        ("auto",), "The genetic terms. With auto, additive and all that repeated records can show."
    )
    residual: Residual = option(
        "auto",
        "One residual variance, or one for each environment. With auto, where records repeat, "
        "each environment's is shrunk towards a common one.",
    )

    def check(self, data: Dataset, terms: Terms) -> None:
        choice = self._choose(data)
        if data.of_relatives.any():
            check_single_step(data, choice)
        lines, markers = len(np.unique(data.line_of_record)), data.genotypes.shape[1]
        what = f"GBLUP on {lines:,} lines and {markers:,} markers"
        memory = products_memory if solves_by_products(choice, lines, markers) else fit_memory
        require_memory(memory(lines, markers), what, LESS_MEMORY)
        refuse_bad_terms(data.records, terms)

    def _choose(self, data: Dataset) -> Choice:
        return Choice.of(data, self.terms, self.residual)


@attrs.frozen(kw_only=True)
class Gblup(MixedOptions):
    """Genomic best linear unbiased prediction, with variances by REML."""

    name = "gblup"
    supports = MixedOptions.supports | {"pedigree"}
    state_version = 2

    def fit(self, data: Dataset, terms: Terms, job: Job) -> MixedFit:
        fit = fit_single_step if data.of_relatives.any() else fit_gblup
        return fit(Trait(data, terms, self._choose(data)), job)

    def predict_folds(
        self, data: Dataset, folds: Mapping[Terms, Sequence[Fold]], job: Job
    ) -> Mapping[Terms, FoldPredictions]:
        return predict_folds(data, folds, self._choose, job)

    def restore(self, state: State) -> MixedFit:
        return from_state(state, SingleStepFit if "lineage" in state["uncertainty"] else MixedFit)

    def migrate(self, state: State, version: int) -> State:
        exact = state["uncertainty"] = renamed(state["uncertainty"], ratio="lambda_")
        exact["absorption"] = renamed(exact["absorption"], roots="sqrt_weights", left="retained")
        return from_version_1(state)
