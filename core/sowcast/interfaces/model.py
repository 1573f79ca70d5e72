"""Genomic prediction models, and what they are once fitted."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import attrs
import pandas as pd

from sowcast.arrays import Floats, Mask, State
from sowcast.components.component import Component
from sowcast.data.dataset import Dataset
from sowcast.data.environment import Environment
from sowcast.data.genotypes import Genotypes
from sowcast.data.terms import Terms
from sowcast.interfaces.scheme import Fold
from sowcast.reporting.sections import Section
from sowcast.runtime.job import Job

INTERVAL = 0.9
"""The share of new records that ``low`` and ``high`` should bound."""


@attrs.frozen(eq=False)
class Prediction:
    """One trait's predictions, a value for each record. ``None`` is what a model cannot give."""

    predicted: Floats
    """In the trait's units."""
    gebv: Floats
    """The genetic deviation; with G×E, from the training lines' mean in that environment."""
    low: Floats | None = None
    """With ``high``, the bounds of the share `INTERVAL` of new records, in the trait's units."""
    high: Floats | None = None
    """The upper bound."""
    sd: Floats | None = None
    """The standard error of ``gebv``: the root of its prediction error variance (PEV)."""
    reliability: Floats | None = None
    """1 − PEV / the line's genetic variance, from 0 to 1."""
    immature: Floats | None = None
    """The probability that the season ends before the crop is mature."""
    additive: Floats | None = None
    """The part of ``gebv`` that a parent passes on: the breeding value in the narrow sense."""
    instability: Floats | None = None
    """How far the line strays from its overall value between environments, in the trait's units."""


class Fit(ABC):
    """What a model learned."""

    predicts_relatives: ClassVar[bool] = False
    """Whether `predict` takes lines without genotypes, from the pedigree of its cases."""

    @abstractmethod
    def predict(self, cases: Dataset) -> Mapping[str, Prediction]:
        """Predict each record of ``cases``, for each of the model's `GPModel.observed` columns.

        The markers are those of the training data, in order. The records hold no phenotypes, and
        may lack factors and covariates. A line scores the same alone as in a batch.
        """

    def meet_environments(self, environments: Iterable[Environment], job: Job) -> None:
        """Do any long work that `predict` needs in these environments, on workers or a cluster.

        `sowcast predict` calls it before each block of lines. Other callers may not.
        """
        return

    def dated_columns(self) -> Sequence[str]:
        """The predicted columns that are days from sowing. `sowcast predict` adds their dates."""
        return ()

    def line_traits(self, genotypes: Genotypes) -> Mapping[str, Prediction]:
        """The physiological traits of each line, by name, if the model has any.

        ``sd`` is left out for a trait that all lines share.
        """
        return {}

    def state(self) -> State | None:
        """What `GPModel.restore` needs. With ``None``, loading refits from the training data."""
        return None

    def shareable(self, job: Job) -> Fit | None:
        """A fit whose `state` tells nothing of any training line: no ID, genotype or record.

        It gives new lines the same ``gebv``, and an ``sd`` within about 10%. Return ``self`` if
        that is already so. It is what the model file holds, and `GPModel.restore` takes either
        state. With ``None``, the model opens only beside its private file. The random numbers of
        ``job`` cannot be repeated from the model file, so posterior draws may be made with them.
        """
        return None

    def additive_effects(self) -> Mapping[str, Floats]:
        """By trait, each marker's effect on `Prediction.additive`. ``crosses`` needs them."""
        return {}

    def dominance_effects(self) -> Mapping[str, Floats]:
        """By trait, the effect of each marker's dominance deviation on ``gebv``, if it has one."""
        return {}

    def summary(self) -> dict[str, Any]:
        """JSON values for `sowcast show`, such as ``residual_variance``.

        ``genetic_variance``, if given, is the additive variance on the scale of
        `sowcast.genetics.Relationship.additive`: that of an outbred population with the training
        lines' allele frequencies, in the trait's units squared.
        """
        return {}

    def doubts(self) -> Sequence[str]:
        """Warnings: plain sentences on why this fit may not be trusted."""
        return ()

    def sections(self) -> Sequence[Section]:
        """The fit's own part of `sowcast show` and of the report."""
        return ()

    def tables(self) -> Mapping[str, pd.DataFrame]:
        """Tables too long for a section, which ``sowcast show --out`` writes as ``NAME.csv``."""
        return {}


@attrs.frozen(eq=False)
class FoldPredictions:
    """Predictions of many folds' ``predict`` records, laid end to end."""

    prediction: Prediction
    """A value for each of those records."""
    training_sd: Floats
    """For each fold, the standard deviation of ``gebv`` over its distinct training lines."""
    declined: Mask | None = None
    """The folds that sowcast is to predict by refitting after all."""


class GPModel(Component):
    """Learns from a `Dataset` to predict lines."""

    kind = "model"
    needs_weather: ClassVar[bool] = False
    """Whether it predicts a line in a given environment, from that environment's weather."""
    supports: ClassVar[frozenset[str]] = frozenset({"fixed", "covariates", "se"})
    """The terms that it allows for, by their names in `Terms`, and "traits" if it fits several
    together, and "pedigree" if it learns from lines without genotypes. sowcast refuses any other,
    so that no model ignores a term unseen."""
    state_version: ClassVar[int] = 1
    """The version of its fit's `Fit.state`. Raise it when the state changes, and see `migrate`."""

    def observed(self, terms: Terms) -> tuple[str, ...]:
        """The phenotype columns that it learns from and predicts."""
        return terms.traits

    def check(self, data: Dataset, terms: Terms) -> None:
        """Refuse, before any work, what this model cannot do."""

    @abstractmethod
    def fit(self, data: Dataset, terms: Terms, job: Job) -> Fit:
        """Fit records that all have their factors, covariates and some `observed` column."""

    def restore(self, state: State) -> Fit:
        """Rebuild a fit from its `Fit.state`, or from that of its `Fit.shareable`."""
        raise NotImplementedError

    def migrate(self, state: State, version: int) -> State:
        """Turn a saved state of an earlier `state_version` into one of the next."""
        raise NotImplementedError

    def predict_folds(
        self, data: Dataset, folds: Mapping[Terms, Sequence[Fold]], job: Job
    ) -> Mapping[Terms, FoldPredictions] | None:
        """A faster route than refitting each fold for each trait, if the model has one.

        One call holds every trait, scheme and grouping, and equal pools are the same array. The
        `Terms` differ only in trait and covariates. Leave out of training the records that lack
        what their terms need. ``predict`` records may lie outside the pool and lack anything but
        their line. Of one that its fold trains on, only ``gebv`` is used. Give NaN for a fold that
        cannot be fitted.
        """
        return None
