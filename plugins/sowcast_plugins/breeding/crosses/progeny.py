"""The mean and the variance of the progeny of every two parents, from marker effects.

The progeny of two inbreds have the variance δ'Cδ, where δ is the effects times half the parents'
difference in dosage. With ρ = exp(−2 × Morgans) between two markers, C = Σ wᵣ ρʳ.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from sowcast.genetics import TraitEffects
from sowcast.interfaces import Floats, Genotypes
from sowcast_plugins.breeding.crosses.genetic_map import GeneticMap

Progeny: TypeAlias = Literal["dh", "ril", "f2", "f1"]

_BLOCK = 1024


@attrs.frozen
class Generation:
    """A kind of progeny."""

    words: str
    powers: tuple[float, ...]
    """wᵣ, for r = 1, 2, …"""


GENERATIONS = {
    "dh": Generation("doubled haploids", (1,)),
    # C = ρ / (2 − ρ). The last weight stands for the rest of the series.
    "ril": Generation("recombinant inbred lines", (*0.5 ** np.arange(1, 21), 0.5**20)),
    "f2": Generation("F2 plants", (1 / 2,)),
    "f1": Generation("F1 hybrids", ()),
}


def cross_means(parents: Genotypes, effects: TraitEffects, progeny: Progeny) -> Floats:
    """Parents × parents, in the trait's units. Only an F1 has its dominance counted."""
    additive = effects.breeding_values(parents)
    means = effects.level + np.add.outer(additive, additive) / 2
    if progeny == "f1" and effects.dominance is not None:
        means += effects.offset + _dominance(parents, effects.means, effects.dominance)
    return np.asarray(means)


def _dominance(parents: Genotypes, means: Floats, effects: Floats) -> Floats:
    """The expected sum of an F1's dominance deviations times their effects.

    A deviation is linear in the dosage, less the pairs of copies that both have the counted
    allele. Those lie within one parent's gamete, or between the two gametes.
    """
    ploidy, count = parents.ploidy, len(parents.lines)
    within = (ploidy - 2) / (4 * (ploidy - 1))
    own, between = np.zeros(count), np.zeros((count, count))
    for block in _blocks(np.flatnonzero(effects)):
        mean = means[block]
        x = parents.centred(means, block) + mean
        linear = (ploidy - 1) / ploidy * mean * (x - mean / 2)
        own += (linear - within * x * (x - 1)) @ effects[block]
        between += (x * effects[block]) @ x.T / 2
    return np.asarray(np.add.outer(own, own) - between)


def cross_variances(
    parents: Genotypes, effects: Floats, progeny: Progeny, genetic_map: GeneticMap | None
) -> Floats:
    """Parents × parents: the variance of the progeny's additive values. NaN if it needs a map.

    It takes a heterozygous parent's phases to be random. `linkage_variances` adds the rest.
    """
    generation, count = GENERATIONS[progeny], len(parents.lines)
    own = (1 + sum(generation.powers)) / 4 * _unphased_variances(parents, effects)
    variances: Floats = np.add.outer(own, own)
    if not generation.powers:
        return variances
    if genetic_map is None:
        return np.full((count, count), np.nan)
    products = _linked_products(parents, effects, np.array(generation.powers), genetic_map)
    differences = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    return np.asarray(variances + differences.clip(0) / 4)


def _unphased_variances(parents: Genotypes, effects: Floats) -> Floats:
    """Four times the variance of each parent's gametes, averaged over all phases of its markers."""
    pairs, variances = parents.unlike_pairs(), np.zeros(len(parents.lines))
    for block in _blocks(np.flatnonzero(pairs.means)):
        variances += np.nan_to_num(pairs.dosages(block)) @ effects[block] ** 2
    return variances / (parents.ploidy - 1)


def _linked_products(
    parents: Genotypes, effects: Floats, weights: Floats, genetic_map: GeneticMap
) -> Floats:
    """B'CB, for the markers × parents B of dosages times effects, in one pass along the map."""
    count, powers = len(parents.lines), np.arange(1, len(weights) + 1)
    means = parents.means
    behind, half = np.zeros((len(weights), count)), np.zeros((count, count))
    for markers, morgans in zip(
        _blocks(genetic_map.order), _blocks(genetic_map.morgans), strict=True
    ):
        values = (parents.centred(means, markers) * effects[markers]).T
        linked = np.empty_like(values)
        for marker, decay in enumerate(np.exp(-2 * np.outer(morgans, powers))):
            behind *= decay[:, None]
            linked[marker] = weights @ behind
            behind += values[marker]
        half += values.T @ (linked + weights.sum() / 2 * values)
    return half + half.T


def _blocks(markers: NDArray[Any]) -> Iterator[NDArray[Any]]:
    return (markers[start : start + _BLOCK] for start in range(0, len(markers), _BLOCK))
