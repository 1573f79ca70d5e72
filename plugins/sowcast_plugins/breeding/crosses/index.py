"""What the crosses are judged by: one trait, or a weighted sum of several."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from sowcast.genetics import TraitEffects
from sowcast.interfaces import Floats, Genotypes, InputError, log, names, suggest
from sowcast_plugins.breeding.crosses.progeny import Progeny, cross_means


@attrs.frozen(eq=False)
class Index:
    """The aim of breeding, with its effects at the markers of the parents' file."""

    name: str
    terms: Sequence[tuple[float, TraitEffects]]
    """The index is the sum of these traits' values, each times its factor."""
    sign: float
    """−1 if less is better."""
    weights: Mapping[str, float]
    traits: Mapping[str, TraitEffects]
    """Every trait of the models, be it weighted or not."""

    @classmethod
    def of(
        cls,
        by_model: Sequence[Mapping[str, TraitEffects]],
        weights: Mapping[str, float],
        per_unit: bool,
        genotypes: Genotypes,
    ) -> Index:
        """One trait stays in its units. Several are weighed as ``sowcast select`` weighs them."""
        traits = _one_model_each(by_model)
        weights = names.respelt(weights, traits)
        for trait in weights.keys() - traits.keys():
            raise InputError(f"No model predicts {trait!r}. {suggest(trait, traits)}")
        if len(traits) > 1 and not weights:
            raise InputError(
                f"The models predict {' and '.join(traits)}. Say what each counts for, as in "
                f"--weight {next(iter(traits))}=1. A negative weight means that less is better."
            )
        weights = {name: its for name, its in weights.items() if its} or dict.fromkeys(traits, 1.0)
        spreads = {name: traits[name].breeding_values(genotypes).std(ddof=1) for name in weights}
        for trait in (name for name, spread in spreads.items() if not spread > 1e-12):
            raise InputError(
                f"All lines of {genotypes.source} have the same breeding value for {trait}, so it "
                "cannot rank their crosses."
            )
        if len(weights) == 1:
            ((trait, weight),) = weights.items()
            return cls(trait, [(1.0, traits[trait])], float(np.sign(weight)), weights, traits)
        scaled = [
            (weight / (1 if per_unit else spreads[name]), attrs.evolve(traits[name], level=0))
            for name, weight in sorted(weights.items())
        ]
        return cls("the index", scaled, 1.0, weights, traits)

    @property
    def mean_columns(self) -> dict[str, str]:
        """With several traits, the column of each one's own mean, and that trait."""
        return {f"{trait}_mean": trait for trait in self.traits if len(self.traits) > 1}

    def breeding_values(self, lines: Genotypes) -> Floats:
        """With the level of the trait, if it is one."""
        values = (k * (its.level + its.breeding_values(lines)) for k, its in self.terms)
        return np.asarray(sum(values))

    def means(self, parents: Genotypes, progeny: Progeny) -> Floats:
        """Parents × parents."""
        return np.asarray(sum(k * cross_means(parents, its, progeny) for k, its in self.terms))

    @property
    def dominant(self) -> bool:
        """Whether any of its traits has dominance."""
        return any(its.dominance is not None for _, its in self.terms)

    @property
    def additive(self) -> Floats:
        """Each marker's effect. Summed effects allow for the traits' covariance in a cross."""
        return np.asarray(sum(k * its.additive for k, its in self.terms))


def _one_model_each(by_model: Sequence[Mapping[str, TraitEffects]]) -> dict[str, TraitEffects]:
    """A model of one trait alone stands before one that has it among others."""
    traits: dict[str, TraitEffects] = {}
    for trait in dict.fromkeys(trait for model in by_model for trait in model):
        first, *others = sorted((model for model in by_model if trait in model), key=len)
        if others and (len(first) > 1 or len(others[0]) == 1):
            raise InputError(f"{trait} is predicted by two of the models. Give one for each trait.")
        if others:
            log.info(f"{trait} is taken from its own model, not from that of several traits.")
        traits[trait] = first[trait]
    return traits
