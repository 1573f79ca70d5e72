"""Says when a fixed factor takes the differences between lines for its own."""

from collections.abc import Iterator

import numpy as np

from sowcast.arrays import Floats, Indices
from sowcast.data.design import Design
from sowcast.genetics.dosages import Dosages

_MUCH = 0.15
_SAMPLED_CALLS = 1 << 22


def absorbing_factors(design: Design, line_of_record: Indices, lines: Dosages) -> Iterator[str]:
    """A warning for each factor whose levels differ much in their lines' genotypes."""
    for factor, share in zip(
        design.factors, _absorbed_shares(design, line_of_record, lines), strict=True
    ):
        if share >= _MUCH:
            advice = (
                "Lines grown in several environments would link them."
                if factor.columns == ("environment",)
                else "Leave it out to compare lines across its levels."
            )
            yield (
                f"The fixed factor {factor.name} absorbs {share:.0%} of the genetic variance, "
                "because its levels hold different kinds of lines. The GEBVs learn only from "
                f"differences within its levels. {advice}"
            )


def _absorbed_shares(design: Design, line_of_record: Indices, lines: Dosages) -> list[float]:
    """For each factor alone, the share of the markers' variance that lies between its levels.

    That is the share of genetic variance that the model expects there. Evenly spaced markers
    stand for all.
    """
    if all(len(factor.levels) == 1 for factor in design.factors):
        return [0.0] * len(design.factors)
    stride = 1 + len(lines) * len(lines.means) // _SAMPLED_CALLS
    weights = np.bincount(line_of_record, design.weights)
    sample = lines.dense(slice(None, None, stride))
    sample -= weights @ sample / weights.sum()
    total = weights @ np.vecdot(sample, sample)
    ends = np.cumsum([len(factor.levels) for factor in design.factors])
    members = design.sums_by(line_of_record)[:, : ends[-1]]
    sums: Floats = members.T @ sample
    between = np.vecdot(sums, sums) / members.sum(axis=0)
    return [float(part.sum() / total) if total else 0.0 for part in np.split(between, ends[:-1])]
