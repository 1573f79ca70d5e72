"""Dosages, relationships and marker effects: what the built-in models are made of."""

from sowcast.genetics.coancestry import Coancestry
from sowcast.genetics.confounding import absorbing_factors
from sowcast.genetics.dosages import TILE, Dosages
from sowcast.genetics.hybrids import f1_genotypes, inbred
from sowcast.genetics.marker_effects import Draws, MarkerEffects, TraitEffects, Uncertainty
from sowcast.genetics.pedigree import PedigreeRelationship, SingleStep
from sowcast.genetics.relationship import HeterozygosityRelationship, Relationship, outbred_variance
from sowcast.genetics.swaps import ListSearch

__all__ = [
    "TILE",
    "Coancestry",
    "Dosages",
    "Draws",
    "HeterozygosityRelationship",
    "ListSearch",
    "MarkerEffects",
    "PedigreeRelationship",
    "Relationship",
    "SingleStep",
    "TraitEffects",
    "Uncertainty",
    "absorbing_factors",
    "f1_genotypes",
    "inbred",
    "outbred_variance",
]
