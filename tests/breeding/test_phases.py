import numpy as np
import pytest

from sowcast.interfaces import Job
from sowcast_plugins.breeding.crosses import phases
from sowcast_plugins.breeding.crosses.genetic_map import map_of
from sowcast_plugins.breeding.crosses.progeny import cross_variances
from tests.breeding.meiosis import Genome


def sd_of_first_cross(genome, plants, effects, progeny):
    lines, pair = genome.genotypes(plants), np.arange(2)
    places = map_of(lines, genome.map, {})
    linked = phases.linkage_variances(lines, pair, effects[None], progeny, places, Job())
    unphased = cross_variances(lines.take_lines(pair), effects, progeny, places)
    return (unphased[0, 1] + linked.sum()) ** 0.5


def of_two_founders(genome, rng):
    """Two F1s, and the founders, whose linkage disequilibrium leaves no doubt of any phase."""
    haplotypes = rng.integers(2, size=(2, genome.chromosomes * genome.each))
    effects = rng.normal(1, 0.5, haplotypes.shape[1]) * (haplotypes[0] - haplotypes[1])
    return haplotypes[[[0, 1], [0, 1], [0, 0], [1, 1]]], effects


@pytest.mark.parametrize("progeny", ["dh", "ril", "f2", "f1"])
def test_certain_phases_give_the_spread_of_simulated_progeny(progeny):
    rng, genome = np.random.default_rng(0), Genome(2, 12, 60)
    plants, effects = of_two_founders(genome, rng)
    parents = plants[:2, None].astype(np.int8).repeat(20_000, axis=1)
    simulated = genome.progeny(*parents, progeny, rng).sum(axis=1) @ effects
    sd = sd_of_first_cross(genome, plants, effects, progeny)
    assert sd == pytest.approx(simulated.std(), rel=0.015)


def test_a_sample_of_a_dense_chromosome_serves(monkeypatch):
    genome = Genome(2, 600)
    plants, effects = of_two_founders(genome, np.random.default_rng(0))
    exact = sd_of_first_cross(genome, plants, effects, "f1")
    monkeypatch.setattr(phases, "_PARTNERS", 200)
    assert sd_of_first_cross(genome, plants, effects, "f1") == pytest.approx(exact, rel=0.05)
