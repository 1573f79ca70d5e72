"""What linkage among a parent's own heterozygous markers adds to the variance of its progeny.

Two such markers add a₁ a₂ ρ (1 + C) / 4 each way round if their counted alleles lie on one
haplotype, and take as much away otherwise. That phase is not read. Its expectation follows from
the markers' linkage disequilibrium D in the population: it is 2D over the frequency of double
heterozygotes. For any ploidy and inbreeding, that is the correlation of the two dosages over the
cosine between the roots of the two heterozygosities.
"""

from __future__ import annotations

import math

import numpy as np

from sowcast.interfaces import Floats, Genotypes, Indices, Job
from sowcast_plugins.breeding.crosses.genetic_map import GeneticMap
from sowcast_plugins.breeding.crosses.progeny import GENERATIONS, Progeny

_OTHER_LINES = 500
"""At most so many lines beside the parents show the linkage disequilibrium."""
_PARTNERS = 1000
"""On a chromosome with more markers, each is paired with an evenly spaced sample of this size."""


def linkage_variances(
    lines: Genotypes,
    parents: Indices,
    effects: Floats,
    progeny: Progeny,
    genetic_map: GeneticMap,
    job: Job,
) -> Floats:
    """Traits × ``parents``, which are rows of ``lines``, for traits × markers ``effects``."""
    others = np.setdiff1d(np.arange(len(lines.lines)), parents)
    sample = lines.take_lines(np.r_[parents, others[:: 1 + len(others) // _OTHER_LINES]])
    covariance = np.polynomial.Polynomial([0, *GENERATIONS[progeny].powers])
    variances = np.zeros((len(effects), len(parents)))
    for markers, morgans in genetic_map.chromosomes():
        step = math.ceil(len(markers) / _PARTNERS)
        partners = np.arange(0, len(markers), step)
        dosages, roots, passed_on = _columns(sample, markers[partners], len(parents))
        for block in np.array_split(np.arange(len(markers)), step):
            job.check()
            own_dosages, own_roots, own = _columns(sample, markers[block], len(parents))
            phases = own_dosages.T @ dosages / np.maximum(own_roots.T @ roots, 1e-9)
            rho = np.exp(-2 * np.abs(morgans[block, None] - morgans[partners]))
            rho[block[:, None] == partners] = 0
            added = phases.clip(-1, 1) * rho * (1 + covariance(rho)) * step / 4
            for total, its in zip(variances, effects, strict=True):
                linked = (own * its[markers[block]]) @ added
                total += (linked * passed_on) @ its[markers[partners]]
    return variances


def _columns(sample: Genotypes, markers: Indices, parents: int) -> tuple[Floats, Floats, Floats]:
    """Lines × markers centred dosages and roots of heterozygosity, each column of length 1, and
    twice the standard deviation of the dosage in each parent's gametes."""
    some = sample.take_markers(markers)
    roots = np.sqrt(np.nan_to_num(some.unlike_pairs().dosages()) / (some.ploidy - 1))
    dosages = some.centred(some.means, slice(None))
    return _of_unit_length(dosages), _of_unit_length(roots), roots[:parents]


def _of_unit_length(columns: Floats) -> Floats:
    return np.asarray(columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-9))
