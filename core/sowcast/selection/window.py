"""A window of days or dates, in which a stage such as flowering is wanted."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import attrs
import numpy as np
import pandas as pd

from sowcast.arrays import Floats
from sowcast.errors import InputError
from sowcast.interfaces.intervals import SDS_IN_HALF_INTERVAL
from sowcast.prediction.sowings import DATE, day_of_year

CHANCE, MISS = "p_window", "days_outside"
"""The columns that a window adds to its trait's predictions."""
_DAYS = re.compile(r"\s*(\d+\.?\d*)\s*:\s*(\d+\.?\d*)\s*")


@attrs.frozen
class Window:
    """Its first and last day, both included: as days from sowing, or as days of the year."""

    days: tuple[float, float] | None = None
    dates: tuple[pd.DateOffset, pd.DateOffset] | None = None

    @classmethod
    def parse(cls, trait: str, text: str) -> Window:
        """Read ``FIRST:LAST``."""
        if (days := _DAYS.fullmatch(str(text))) and float(days[1]) <= float(days[2]):
            return cls(days=(float(days[1]), float(days[2])))
        first, last = map(day_of_year, str(text).partition(":")[::2])
        if first and last:
            return cls(dates=(first, last))
        raise InputError(
            f"The window of {trait} is {text!r}. Give its first and its last day: from sowing, "
            "such as 70:85, or as MM-DD, such as 07-20:08-05."
        )

    def in_days(self, rows: pd.DataFrame) -> tuple[Floats, Floats]:
        """From the sowing of each prediction. Of the years' windows, the first to close counts."""
        if self.dates is None:
            first, last = np.multiply.outer(np.array(self.days), np.ones(len(rows)))
            return first, last
        if rows[DATE].isna().any():
            raise InputError(
                f"{rows['source'].iloc[0]} has no {DATE} of {rows['trait'].iloc[0]}. Give the "
                "window in days from sowing, such as 70:85, or predict with a crop model."
            )
        place, sowings = pd.factorize(rows[DATE] - pd.to_timedelta(rows["predicted"].round(), "D"))
        (opens, closes), year, bounds = self.dates, pd.DateOffset(years=1), []
        for sown in sowings:
            end = sown + closes if sown + closes > sown else sown + year + closes
            start = end + opens if end + opens <= end else end - year + opens
            bounds.append([(start - sown).days, (end - sown).days])
        first, last = np.array(bounds, float)[place].T
        return first, last


def with_windows(
    tables: Sequence[pd.DataFrame], windows: Mapping[str, Window]
) -> list[pd.DataFrame]:
    """Tables of `read_predictions`, with `CHANCE` and `MISS` for each trait that has a window."""
    if not windows:
        return list(tables)
    from scipy.special import ndtr

    tables = [table.copy() for table in tables]
    for trait, window in windows.items():
        for table in tables:
            if len(rows := table[table["trait"] == trait]):
                first, last = window.in_days(rows)
                # A day lasts from half a day before its number to half a day after.
                early, late = first - 0.5 - rows["predicted"], last + 0.5 - rows["predicted"]
                sd = (rows["high"] - rows["low"]) / (2 * SDS_IN_HALF_INTERVAL)
                table.loc[rows.index, CHANCE] = ndtr(late / sd) - ndtr(early / sd)
                table.loc[rows.index, MISS] = np.maximum(early, -late).clip(0)
    return tables
