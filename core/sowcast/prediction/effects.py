"""A model's marker effects, carried over to the markers and alleles of another genotype file."""

from __future__ import annotations

import numpy as np

from sowcast.arrays import Floats
from sowcast.data.dataset import Dataset
from sowcast.data.genotypes import Genotypes
from sowcast.data.records import Records
from sowcast.data.stored import StoredGenotypes
from sowcast.data.terms import Terms
from sowcast.errors import InputError
from sowcast.genetics.dosages import Dosages
from sowcast.genetics.marker_effects import TraitEffects
from sowcast.interfaces.checks import checked_predictions
from sowcast.interfaces.model import Fit, GPModel
from sowcast.prediction.matching import Match, match_markers
from sowcast.prediction.scoring import Coding, aligned_blocks
from sowcast.prediction.training import Training


def effects_in(
    genotypes: Genotypes,
    model: GPModel,
    fit: Fit,
    terms: Terms,
    training: Training,
    coding: Coding,
    min_overlap: float,
) -> dict[str, TraitEffects]:
    """By trait, after the checks of `predict`."""
    additive, dominance = fit.additive_effects(), fit.dominance_effects()
    if not additive or not len(training.markers):
        raise InputError(
            f"This {model.name} model of {terms.trait} has no additive marker effects, by which "
            "to tell what a parent passes on. Fit one with genotypes and --model gblup."
        )
    blocks = StoredGenotypes.of(genotypes).blocks()
    for _ in aligned_blocks(blocks, training, coding, min_overlap, quiet=True):
        pass
    match = match_markers(training.markers, genotypes.markers, coding == "opposite")
    found, means = match.columns >= 0, genotypes.means
    trained = training.markers["mean"].to_numpy()
    means[match.columns[found]] = np.where(match.swapped, training.ploidy - trained, trained)[found]
    # A swapped marker's dosage is what its own and any third allele leave of the ploidy.
    sites, thirds = match.third_alleles
    np.subtract.at(means, match.columns[sites], means[thirds])
    effects = {}
    for trait, (level, offset) in _intercepts(model, fit, terms, training).items():
        passed_on = _carried(np.where(match.swapped, -1, 1) * additive[trait], match, means)
        np.subtract.at(passed_on, thirds, additive[trait][sites])
        effects[trait] = TraitEffects(
            means=means,
            additive=passed_on,
            dominance=_carried(dominance[trait], match, means) if trait in dominance else None,
            level=level,
            offset=offset,
        )
    return effects


def _carried(effects: Floats, match: Match, like: Floats) -> Floats:
    found = match.columns >= 0
    return np.bincount(match.columns[found], effects[found], len(like)).astype(float)


def _intercepts(
    model: GPModel, fit: Fit, terms: Terms, training: Training
) -> dict[str, tuple[float, float]]:
    """Each trait's level and offset: what the effects leave of a nameless line's prediction."""
    markers, means = training.markers.drop(columns=["mean", "variance"]), training.markers["mean"]
    dominance = fit.dominance_effects()
    # A line without calls costs nothing to score, but models differ in its dominance.
    calls = np.full((1, len(means)), 0 if dominance else np.nan)
    line = Genotypes.from_dosages([""], markers, calls, ploidy=training.ploidy)
    places = np.array(list(training.environments) or [""], object)
    cases = Dataset(
        line, Records.of(line.lines.repeat(len(places)), places, ""), training.environments
    )
    predictions = checked_predictions(model, fit, cases, terms)
    deviations = Dosages(line, means.to_numpy(), dominance=True).dense()[0]
    intercepts = {}
    for trait, effects in fit.additive_effects().items():
        its = predictions[trait]
        beyond = 0.0 if its.additive is None else float(np.mean(its.gebv - its.additive))
        additive = Dosages(line, means.to_numpy()).times(effects)[0]
        level = float(np.mean(its.predicted) - beyond - additive)
        dominant = float(deviations @ dominance[trait]) if trait in dominance else 0.0
        intercepts[trait] = level, beyond - dominant
    return intercepts
