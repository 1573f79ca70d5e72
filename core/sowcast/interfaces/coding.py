"""What a plain matrix of numbers leaves open: how it counts alleles, and which way it runs.

`Coding.of` infers the coding from the values at `diagnostic_indices`, and `Coding.dosages` applies
it. `lines_in_rows` infers the orientation, and `refuse_statistics` finds what is no genotype.

Examples
--------
>>> Coding("-1/0/1", missing=(-9,)).dosages(np.array([-1, 0, 1, -9])).tolist()
[0.0, 1.0, 2.0, nan]
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from sowcast.arrays import Floats, Indices, Mask
from sowcast.data.calls import MAX_PLOIDY as MAX_PLOIDY
from sowcast.data.source import Expected
from sowcast.data.text.names import MARKER_NAMES, is_named
from sowcast.errors import InputError, some_of
from sowcast.interfaces.matrix_options import MatrixOptions
from sowcast.log import log

_RANGES = {"0/1/2": (0, 2), "-1/0/1": (-1, 1), "0/1": (0, 1)}
_MISSING_CODES = (9, -9, 99, -99, 999, -999, -9999)
_OVERSHOOT = 0.25
"""How far imputed, fractional dosages may lie outside their range."""
_END_ROWS = 16

STATISTICS = (
    *("maf", "af", "freq", "frequency", "allele_frequency", "minor_allele_frequency", "pic"),
    *("call_rate", "missing", "missing_rate", "f_miss", "het", "heterozygosity", "reproducibility"),
)
"""The usual headers of what is computed from a marker's or a line's calls."""


@attrs.frozen
class Coding:
    """How numbers stand for dosages.

    Attributes
    ----------
    name
        ``0/1/2``, ``-1/0/1``, ``0/1`` for absence and presence, or a polyploid's ``copies``.
        The first three are stretched to run from 0 to the ploidy.
    missing
        The numbers that stand for a missing call.
    ploidy
        The highest dosage.
    """

    name: str
    missing: tuple[float, ...]
    ploidy: int = 2

    @classmethod
    def of(
        cls, seen: Mapping[float, str], options: MatrixOptions, expected: Expected, source: str
    ) -> Coding:
        """Decide from the values at `diagnostic_indices`, each mapped to its place in the file."""
        ploidy = expected.ploidy or 2
        usual = [code for code in _MISSING_CODES if not 0 <= code <= ploidy]
        missing = [*usual, *_chosen_codes(options)]
        values = [value for value in seen if value not in missing]
        high = max(values, default=0)
        if options.coding != "-1/0/1" and (options.coding or high > 1 + _OVERSHOOT):
            missing.append(-1)
            values = [value for value in values if value != -1]
        name = options.coding or _inferred_coding(values, expected, source)
        low, high = _RANGES.get(name, (0, ploidy))
        for value in sorted(values, reverse=True):
            slack = 0 if float(value).is_integer() else _OVERSHOOT
            if not low - slack <= value <= high + slack:
                raise InputError(
                    f"{seen[value]}: {value:g} is not a dosage from {low} to {high}. "
                    + _remedy(value, expected)
                )
        for code in sorted(set(missing) & set(seen)):
            log.info(f"{source}: {code:g} is read as a missing call.")
        name = "0/1/2" if (name, ploidy) == ("copies", 2) else name
        return cls(name, tuple(code for code in missing if code in seen), ploidy)

    def dosages(self, values: Floats) -> Floats:
        """Numbers as float32 dosages from 0 to the ploidy, with NaN for missing calls."""
        low, high = _RANGES.get(self.name, (0, self.ploidy))
        dosages: Floats = np.clip(values, low, high, dtype=np.float32)
        dosages -= low
        dosages *= self.ploidy / (high - low)
        for code in self.missing:
            dosages[values == code] = np.nan
        return dosages


def diagnostic_indices(values: Floats, options: MatrixOptions) -> Indices:
    """Indices into a vector of calls that decide its coding: missing codes, and the extremes."""
    places = []
    low, high = np.fmin.reduce(values, initial=1), np.fmax.reduce(values, initial=1)
    for code in (-1, *_MISSING_CODES, *_chosen_codes(options)):
        if low <= code <= high and (found := values == code).any():
            places.append(found.argmax())
            values = np.where(found, np.nan, values)
    for extreme in np.fmin, np.fmax:
        if (found := values == extreme.reduce(values, initial=np.nan)).any():
            places.append(found.argmax())
    return np.array(places, np.intp)


def lines_in_rows(
    corner: str,
    rows: Sequence[str],
    columns: Sequence[str],
    options: MatrixOptions,
    expected: Expected,
) -> bool:
    """Whether a matrix has a line in each row, given its names and the header of the row names."""
    if options.lines_in:
        return options.lines_in == "rows"
    lines, markers = set(expected.lines), set(expected.markers)
    as_rows = len(lines.intersection(rows)) + len(markers.intersection(columns))
    as_columns = len(lines.intersection(columns)) + len(markers.intersection(rows))
    if as_rows and as_columns and corner:
        # Lines and markers are both numbered, so their names tell nothing.
        as_rows = as_columns
    return as_rows > as_columns if as_rows != as_columns else not is_named(corner, MARKER_NAMES)


def end_rows(rows: int) -> list[int]:
    """The first few and the last few of so many rows."""
    return sorted({*range(rows)[:_END_ROWS], *range(rows)[-_END_ROWS:]})


def refuse_statistics(
    values: Floats, rows: Sequence[str], columns: Sequence[str], options: MatrixOptions, source: str
) -> None:
    """Refuse traits or statistics at the edge of a matrix, given its `end_rows` and their names.

    They are known by their names, or as the only rows or columns that are mostly fractions.
    """
    if options.coding:
        return
    fractional = values > np.floor(values)
    for kind, labels, axis in ("column", columns, 0), ("row", rows, 1):
        odd = np.zeros(len(labels), bool)
        if fractional.any():
            odd = _fractions_at_the_edge(np.where(fractional, values, np.nan).swapaxes(0, axis))
        odd[[0, -1]] |= [is_named(labels[end], STATISTICS) for end in (0, -1)]
        if odd.any():
            raise InputError(
                f"{source}: the {kind} {some_of(np.array(labels, object)[odd])} looks like a trait "
                "or a statistic, not like calls. Remove it from the genotypes. If it does hold "
                "dosages, state their coding, as in --set reader.coding=copies (or -1/0/1)."
            )


def _fractions_at_the_edge(fractions: Floats) -> Mask:
    """The first and last columns that are mostly fractions, if the others have whole calls."""
    # A mean that fills missing calls is the same fraction each time.
    varied = np.fmin.reduce(fractions) < np.fmax.reduce(fractions)
    mostly = 2 * (fractions == fractions).sum(axis=0) > len(fractions)
    inner = np.flatnonzero(~(varied & mostly))
    apart = 2 * len(inner) > len(varied) and not varied[inner[0] : inner[-1] + 1].any()
    return np.asarray(varied & apart)


def _chosen_codes(options: MatrixOptions) -> list[float]:
    return [float(code) for code in options.missing_call if code.lstrip("-").isdecimal()]


def _remedy(value: float, expected: Expected) -> str:
    """For the highest value that is out of range. An even one is hardly a code for missing."""
    if_missing = f"If it stands for a missing call, give --set reader.missing_call={value:g}."
    if not (expected.ploidy or 2) < value <= MAX_PLOIDY:
        return f"Is this a genotype file, with only calls after the IDs? {if_missing}"
    if expected.markers:
        if_polyploid = f"The model is of lines of ploidy {expected.ploidy}, and scores no others."
    else:
        ploidy = math.ceil(value - _OVERSHOOT)
        if_polyploid = f"If the lines are polyploid, give their ploidy, as in --ploidy {ploidy}."
    return f"{if_polyploid} {if_missing}" if value % 2 == 1 else if_polyploid


def _inferred_coding(values: Sequence[float], expected: Expected, source: str) -> str:
    high, ploidy = max(values, default=0), expected.ploidy or 2
    if ploidy > 2 and high > 2 + _OVERSHOOT:
        return "copies"
    if ploidy > 2 and min(values, default=0) >= -_OVERSHOOT:
        if expected.coding not in _RANGES:
            raise InputError(
                f"{source} has no dosage above 2, as if of diploids, but the ploidy is {ploidy}. "
                "If it is right, give --set reader.coding=0/1/2 (or 0/1) for dosages that were "
                "scaled to that range, or reader.coding=copies for those that were not."
            )
        return expected.coding
    if high > 1 + _OVERSHOOT:
        return "0/1/2"
    if min(values, default=0) < -_OVERSHOOT:
        return "-1/0/1"
    if not expected.coding and values:
        log.warning(
            f"{source} has no value below 0 or above 1, and is read as dosages without any 2. If 1 "
            "is presence or a homozygote, give --set reader.coding=0/1 (or -1/0/1)."
        )
    return expected.coding or "0/1/2"
