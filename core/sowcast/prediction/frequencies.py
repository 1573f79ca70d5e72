"""Tells from allele frequencies whether a file that names no alleles is coded like the training.

Frequencies only ever refuse or warn. To correct by them would make a line's prediction depend on
the lines beside it. A marker's *lean* is its mean dosage less 1, which a swap of alleles negates.
The dosages of polyploids are first scaled to run from 0 to 2.
"""

from __future__ import annotations

from typing import Protocol

import numpy as np
import pandas as pd

from sowcast.arrays import Floats, Mask
from sowcast.data.genotypes import Genotypes
from sowcast.errors import InputError, some_of
from sowcast.genetics.dosages import Dosages
from sowcast.log import log
from sowcast.prediction.matching import Match

_LOPSIDED = 0.4
"""A marker tells its coding if it leans this far: a minor frequency below 0.3."""
_FEWEST_MARKERS, _SAMPLED_MARKERS = 10, 256
_LEAST_SHARE, _AMPLE_SHARE = 0.05, 0.2
_REFUSED_SLOPE, _DOUBTED_SLOPE = 0.2, 0.45
_BEYOND_TRAINING = 0.2
"""How far a rightly coded file's slope may lie below that of every training line."""
_KEPT_LEAN = 0.85
"""Swapped markers lean as far as before, the other way. Those of an unrelated population do not."""
_REFUSED_MIRRORS = 0.01
_MANY_TWOS = 25
_EVEN_MARKERS = 20
"""Of so many markers within drift of even, some would lean the other way in a file coded alike."""
_ALIKE = 0.9
"""The cosine between two files' leans that settles the coding where no marker leans far."""

_DIFFERENT = "The coding of {} looks different from the training genotypes':"
_UNLESS_KNOWN = "If you know the coding, say --coding same or --coding opposite."
_REMEDY = (
    "Without allele names this cannot be settled. Give both files in a format that names them "
    f"(such as VCF), or code them alike. {_UNLESS_KNOWN}"
)


def lowest_slope(training: Genotypes) -> float:
    """The `_slope` of the most unusual training line, which is known to be rightly coded.

    A line of a small, distant subpopulation has mostly the alleles that are rare overall.
    """
    unit = 2 / training.ploidy
    means, variances = unit * training.means, unit**2 * training.variances
    lopsided = np.flatnonzero(_lopsided(means, variances, len(training.lines)))
    if not len(lopsided):
        return 1.0
    sample = lopsided[:: 1 + len(lopsided) // _SAMPLED_MARKERS]
    slopes = _slope(means[sample].astype(np.float32), unit * training.dosages(sample))
    return float(slopes.min())


def fingerprints(genotypes: Genotypes) -> pd.DataFrame:
    """By ID, a ``fingerprint`` that is the same only for the same calls at the same markers."""
    effects = 1 + np.random.default_rng(0).random(len(genotypes.markers))
    values = Dosages(genotypes, np.full(len(effects), -1.0)).times(effects)
    return pd.DataFrame({"fingerprint": values}, genotypes.lines)


class TrainingPanel(Protocol):
    """What the check needs to know of the training genotypes. `Training` explains each."""

    @property
    def genotyped(self) -> int: ...
    @property
    def has_twos(self) -> bool: ...
    @property
    def lowest_slope(self) -> float: ...
    @property
    def fingerprints(self) -> pd.DataFrame: ...


def check_coding(candidates: Genotypes, match: Match, panel: TrainingPanel) -> None:
    """Refuse aligned candidates unless their unverified markers look coded as in training.

    The first block of a file decides. It is refused if:

    - one file is coded 0/1 and the other 0/1/2, or a training line has just the opposite calls;
    - it counts its own minor, or major, allele at every marker;
    - the markers with a minor frequency below 0.3 seem swapped: about 40% of them or more, and
      clearly more than in the most unusual training line; or over 1% of them have gone from the
      frequency p to about 1 − p, too far for drift;
    - there are too few such markers to tell, unless the file holds a training line with its very
      calls, or its slight departures from a half closely follow the training's.

    Swaps at single markers with even frequencies cannot be seen. A population whose frequencies are
    unrelated to the training's gets a warning, but one inbred line of it looks swapped.
    """
    judged = match.unverified & (candidates.missing < 1)
    if not judged.any():
        return
    known = _holds_training_lines(candidates, match, panel)
    markers, candidates = match.markers[judged], candidates.take_markers(np.flatnonzero(judged))
    unit = 2 / candidates.ploidy
    training, variances = (
        unit * markers["mean"].to_numpy(),
        unit**2 * markers["variance"].to_numpy(),
    )
    seen = unit * candidates.means
    lead = _DIFFERENT.format(candidates.source)

    if fault := _other_scale(candidates, training, variances, panel.has_twos):
        raise InputError(f"{lead} {fault}. Code both alike. {_UNLESS_KNOWN}")
    lopsided = _lopsided(training, variances, panel.genotyped)
    # Markers that the two files could not both name may be too few to matter.
    unsettled = not known and match.variances[judged].sum() > _LEAST_SHARE * match.variances.sum()
    if unsettled and _counts_own_minor(training, seen):
        raise InputError(
            f"{candidates.source} seems to count whichever allele is rarer, or commoner, among its "
            "own lines, which need not be the one that the training genotypes count. Give both "
            "files in a format that names alleles (such as VCF), or code them in one run. If they "
            "were, say --coding same."
        )
    if lopsided.sum() < max(_FEWEST_MARKERS, _LEAST_SHARE * len(training)):
        if unsettled and not _leans_alike(training, variances / panel.genotyped, seen):
            raise InputError(
                f"Does {candidates.source} count the same alleles as the training genotypes? The "
                f"frequencies are too few or too even to tell, as in one family. {_REMEDY}"
            )
    else:
        _check_lopsided(candidates.source, markers["name"], training, seen, lopsided, panel)


def _check_lopsided(
    source: str,
    names: pd.Series,
    training: Floats,
    seen: Floats,
    lopsided: Mask,
    panel: TrainingPanel,
) -> None:
    """Refuse means ``seen`` that lean against the training's, at all markers or at some."""
    lead = _DIFFERENT.format(source)
    slope = float(_slope(training[lopsided], seen[lopsided]))
    kept_lean = np.abs(seen[lopsided] - 1).sum() / np.abs(training[lopsided] - 1).sum()
    suspect = slope < panel.lowest_slope - _BEYOND_TRAINING
    common = f"the allele that was common in training makes up {_common_share(training, seen)}"
    if suspect and slope < -_REFUSED_SLOPE:
        raise InputError(f"{lead} it seems to count the other allele, since {common}. {_REMEDY}")
    # A few lopsided markers may lie in a few regions, which one line can inherit the rare way.
    ample = lopsided.mean() > _AMPLE_SHARE
    if suspect and slope < _REFUSED_SLOPE and kept_lean > _KEPT_LEAN and ample:
        raise InputError(f"{lead} many markers seem swapped, since {common}. {_REMEDY}")
    mirrored = names[_mirrored(training, seen, lopsided)]
    swapped = (
        f"{len(mirrored):,} markers have the frequency of the other allele ({some_of(mirrored)})"
    )
    if len(mirrored) > max(2, _REFUSED_MIRRORS * lopsided.sum()):
        raise InputError(f"{lead} {swapped}. {_REMEDY}")
    if len(mirrored):
        log.warning(f"In {source}, {swapped}. They are used as written.")
    elif slope < _DOUBTED_SLOPE:
        log.warning(
            f"In {source}, {common}. Either these lines are far from most training "
            "lines, or some markers count the other allele."
        )


def _holds_training_lines(candidates: Genotypes, match: Match, panel: TrainingPanel) -> bool:
    """Whether these are the training genotypes, or some line has its very calls of the training."""
    present = match.columns >= 0
    means = match.markers["mean"].to_numpy()[present]
    if np.abs(means - candidates.ploidy / 2).max() > 1e-6 and np.allclose(
        candidates.means[present], means, rtol=0, atol=1e-9
    ):
        return True
    shared = candidates.take_lines(
        np.flatnonzero(pd.Index(candidates.lines).isin(panel.fingerprints.index))
    )
    if not len(shared.lines):
        return False
    mirror = shared.as_markers(shared.markers, np.arange(len(present)), match.unverified)
    then = panel.fingerprints.reindex(shared.lines)
    same, opposite = (np.isclose(fingerprints(its), then, 1e-12, 0) for its in (shared, mirror))
    if (opposite & ~same).any() and not (same & ~opposite).any():
        raise InputError(
            f"{_DIFFERENT.format(candidates.source)} it seems to count the other allele, since "
            f"{some_of(shared.lines[(opposite & ~same)[:, 0]], 3)} had the opposite calls in "
            "training. Give --coding opposite."
        )
    return bool((same & ~opposite).any())


def _counts_own_minor(training: Floats, seen: Floats) -> bool:
    """Whether all markers lean one way, though drift would have taken many of them past even."""
    drift = np.sqrt(np.mean((seen - training) ** 2))
    return _one_sided(seen) and bool((np.abs(training - 1) < drift).sum() >= _EVEN_MARKERS)


def _one_sided(means: Floats) -> bool:
    return bool(means.max() <= 1 or means.min() >= 1)


def _leans_alike(training: Floats, errors: Floats, seen: Floats) -> bool:
    """Whether slight leans are beyond their squared sampling ``errors``, and closely repeated."""
    then, now = training - 1, seen - 1
    repeated = then @ now > _ALIKE * np.sqrt((then @ then) * (now @ now))
    return bool(repeated and then @ then > 4 * errors.sum() and not _one_sided(seen))


def _lopsided(means: Floats, variances: Floats, lines: int) -> Mask:
    """The markers that lean far, and by more than chance."""
    lopsided: Mask = np.abs(means - 1) > np.maximum(_LOPSIDED, 3 * np.sqrt(variances / lines))
    return lopsided


def _other_scale(candidates: Genotypes, means: Floats, variances: Floats, had_twos: bool) -> str:
    """What shows that one of the two files has only half the range, if anything does."""
    half = candidates.ploidy / 2
    like = "as in a table coded 0/1" if half == 1 else "as in a table of diploids"
    if not had_twos and _many_twos(candidates.means / half, candidates.variances / half**2):
        return f"it has dosages of {candidates.ploidy}, and they had none, {like}"
    if _many_twos(means, variances) and candidates.means.any() and not candidates.has_twos:
        return f"no dosage is above {half:g}, {like}"
    return ""


def _many_twos(means: Floats, variances: Floats) -> bool:
    """Whether the average line surely has dozens. x (x − 1) / 2 is 1 for a two, and 0 otherwise."""
    return bool((variances + means**2 - means).sum() / 2 >= _MANY_TWOS)


def _slope(training: Floats, seen: Floats) -> Floats:
    """Regress the leans ``seen`` on the training's, for one row of dosages or for each of many.

    It is about 1 for the same coding, and 1 − 2f when the share f of the markers is swapped. A
    missing call counts for nothing, and a row that is nearly all missing has 1.
    """
    squares = (training - 1) ** 2
    called = np.maximum(~np.isnan(seen) @ squares, squares.sum() / 4)
    slope: Floats = 1 + np.nan_to_num(seen - training) @ (training - 1) / called
    return slope


def _common_share(training: Floats, seen: Floats) -> str:
    now, then = (np.where(training > 1, means, 2 - means).mean() / 2 for means in (seen, training))
    return f"{now:.0%} of the calls, against {then:.0%} there"


def _mirrored(training: Floats, seen: Floats, lopsided: Mask) -> Mask:
    """The markers whose frequency is out of drift's reach, and just where a swap would put it.

    On the arcsine scale drift moves all markers alike. The even ones, which a swap hardly moves,
    show by how much: so far in one line or one family that nothing stands out. Drift that
    takes markers all the way leaves more of them halfway, which swaps do not.
    """
    if (~lopsided).sum() < _FEWEST_MARKERS:
        return np.zeros(len(training), bool)
    before, after = (np.arcsin(np.clip(means - 1, -1, 1)) for means in (training, seen))
    moved, from_mirror = np.abs(after - before), np.abs(after + before)
    drift = max(np.sqrt(np.mean(np.minimum(moved, from_mirror)[~lopsided] ** 2)), 0.1)
    mirrored: Mask = lopsided & (moved > 6 * drift) & (from_mirror < 2.5 * drift)
    halfway = lopsided & (moved > 3 * drift) & (from_mirror > 2.5 * drift)
    return mirrored & bool(mirrored.sum() > halfway.sum())
