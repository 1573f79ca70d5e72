"""From a table of daily weather to checked days in °C, MJ/m² and mm."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sowcast.arrays import Floats, Labels, Mask
from sowcast.data.environment import Environment
from sowcast.data.season import possible_season
from sowcast.data.table import Table
from sowcast.data.text.names import ENVIRONMENT_NAMES, SITE_NAMES, TRIAL_NAMES, is_named, split_unit
from sowcast.data.text.numerals import plain_numbers
from sowcast.errors import InputError, some_of
from sowcast.loading.environments import series_of
from sowcast.loading.quantities import DEPTHS, Quantity
from sowcast.loading.trials import spelt_alike
from sowcast.log import log

_FAHRENHEIT = (1 / 1.8, 32)
_STRAY_SHARE = 0.05
"""If more of a column than this is too high, the fault is in its unit and not in some days."""
_MOST_KWH = 10
"""No field gets so many kWh/m² in a day, and nearly every season has a day of more MJ/m²."""


def _temperature(end: str, in_full: str) -> Quantity:
    forms = ["t{}", "{}t", "t2m_{}", "{}_temp", "temp_{}", "{}_air_temp", "air_temp_{}"]
    forms += ["{}_temperature", "temperature_{}", "temperature_2m_{}", "tas{}"]
    return Quantity(
        tuple(form.format(word) for word in (end, in_full) for form in forms),
        f"^t{end}",
        {"°C|oC|celsius": 1, "°F|oF|fahrenheit": _FAHRENHEIT, "K|kelvin": (1, 273.15)},
        (-90, 60),
        "is too hot for °C. If it is in °F (Fahrenheit), put (°F) after the names of both "
        "temperature columns",
    )


_TMIN, _TMAX = _temperature("min", "minimum"), _temperature("max", "maximum")
_SRAD = Quantity(
    (
        *("srad", "radn", "allsky_sfc_sw_dwn", "radiation", "solar_radiation", "sol_rad", "rad"),
        *("shortwave_radiation", "global_radiation", "solar_rad"),
    ),
    "^srad",
    {
        "MJ/m2|MJ": 1,
        "kWh/m2|kW-hr/m2": 3.6,
        "Wh/m2": 0.0036,
        "kJ/m2": 1e-3,
        "J/m2": 1e-6,
        "J/cm2": 0.01,
        "langley|langleys|ly|cal/cm2": 0.04184,
        "W/m2 over 24 h": 0.0864,
    },
    (0, 50),
    "is too high for MJ/m² a day. Put its unit in the header: for a 24-hour mean in W/m², "
    "'srad (W/m2 over 24 h)'",
)
_RAIN = Quantity(
    ("rain", "rainfall", "precipitation", "precip", "prcp", "prectotcorr", "prectot", "ppt", "pr"),
    "^rain|rain(fall)?$|precip|prcp|^prec$",
    DEPTHS,
    (0, 2000),
    "is too much for a day's rain in mm. Correct it, or leave it empty",
)
_DAYLIGHT = Quantity(("dayl",), "", {"s|sec|seconds|s/day": 1, "h|hours": 3600})
_DATE_NAMES = ("date", "yyyymmdd", "day", "time")
_DATE_PARTS = ("year", "month", "mo", "doy", "yday", "day_of_year", "dy")


def daily_weather(
    table: Table, fill_gaps: int, environments: Mapping[str, Environment], name: str = ""
) -> dict[str, pd.DataFrame]:
    """The `Environment.weather` of each environment or site, or else under ``name``.

    An impossible value is refused if the season of one of the ``environments`` may hold it, and is
    otherwise a gap.
    """
    dates = _dates(table)
    place = _place_column(table, dates, environments)
    series = np.full(len(table), name, object)
    if place:
        series = spelt_alike(table.labels(place), environments, table.source)
    keys = {"environment": series} if place else {}
    matters = (
        _in_a_season(series, dates, environments) | dates.isna() | (series == "") & bool(place)
    )
    values = _values(table, dates, matters, place)
    days = pd.DataFrame({**keys, "date": dates, **values}, table.cells.index)
    radiation, in_use = _SRAD.find(table), set(series[matters])
    distinct = ~days.duplicated().to_numpy()
    days, matters = days[distinct], matters[distinct]
    days = days[matters | ~days.duplicated([*keys, "date"], keep=False)]
    days = Table(days, table.source).one_row_each(*keys, "date").cells
    days = days.set_index("date").sort_index()
    found = {}
    for key, own in days.groupby("environment") if place else [(name, days)]:
        where = f"{table.source} ({key!s})" if place else table.source
        if radiation and key in in_use:
            _check_radiation(own["srad"], radiation, where)
        found[str(key)] = _filled(own[list(values)], fill_gaps, where)
    return found


def _place_column(
    table: Table, dates: pd.DatetimeIndex, environments: Mapping[str, Environment]
) -> str | None:
    """The column that tells series apart. One station, under a name of its own, serves all."""
    if place := table.find(*ENVIRONMENT_NAMES):
        return place
    if site := table.find(*SITE_NAMES, *TRIAL_NAMES, "station"):
        sites = set(table.labels(site))
        if (len(sites) > 1 and dates.has_duplicates) or series_of(environments, sites - {""}):
            return site
    return None


def _in_a_season(
    series: Labels, dates: pd.DatetimeIndex, environments: Mapping[str, Environment]
) -> Mask:
    """Which rows a crop may grow on. Without environments, that is all of them."""
    inside = np.full(len(dates), not environments)
    rows_of, days = pd.Series(series).groupby(series).indices, dates.to_numpy("datetime64[D]")
    for name, key in series_of(environments, list(map(str, rows_of))).items():
        (first, last), rows = possible_season(environments[name]), rows_of[key]
        inside[rows] |= (days[rows] >= np.datetime64(first)) & (days[rows] <= np.datetime64(last))
    return inside


def _values(
    table: Table, dates: pd.DatetimeIndex, matters: Mask, place: str | None
) -> dict[str, Floats]:
    """The usual variables in our units, and then the other numeric columns as they are."""
    quantities = (_TMIN, _TMAX, _SRAD, _RAIN)
    found = {its.name: column for its in quantities if (column := its.find(table))}
    keys = [
        its for its in table.cells if is_named(split_unit(str(its))[0], _DATE_NAMES + _DATE_PARTS)
    ]
    further = table.drop(
        [*map(str, keys), *filter(None, [place, *found.values()])]
    ).numeric_columns()
    if not found:
        raise InputError(
            f"{table.source} has none of the columns tmin, tmax, srad and rain. "
            f"Its columns are {some_of(table.cells, 12)}."
        )
    _require_units_beside_fahrenheit(table, found)
    values = {}
    for quantity in quantities:
        if column := found.get(quantity.name):
            values[quantity.name] = _checked(table, quantity, column, matters)
        else:
            for column in quantity.near(further):
                quantity.refuse_near(table, column)
    if {"tmin", "tmax"} <= set(found) and (swapped := values["tmin"] > values["tmax"]).any():
        row = int((swapped & matters).argmax() if (swapped & matters).any() else swapped.argmax())
        reason = (
            f"is above tmax {table.labels(found['tmax'])[row]!r} on {dates[row].date()}. "
            "Correct the day, or check that the two columns are not swapped"
        )
        _refuse_in_season(table, swapped, matters, found["tmin"], reason)
        values["tmin"][swapped] = values["tmax"][swapped] = np.nan
    values.setdefault("rain", np.full(len(table), np.nan))
    return values | further


def _require_units_beside_fahrenheit(table: Table, found: Mapping[str, str]) -> None:
    """A file with °F may well have inches, and does not mean °C by a bare temperature."""
    units = {its: its.unit(found[its.name]) for its in (_TMIN, _TMAX, _RAIN) if its.name in found}
    if {"f", "of", "fahrenheit"} & set(units.values()):
        for column in (found[its.name] for its, unit in units.items() if not unit):
            one, other = ("in", "mm") if column == found.get("rain") else ("°F", "°C")
            raise InputError(
                f"{table.source} has a temperature in °F, so the unit of {column!r} is in doubt. "
                f"Call it '{column} ({one})' or '{column} ({other})'."
            )


def _checked(table: Table, quantity: Quantity, column: str, matters: Mask) -> Floats:
    if quantity.unit(column) == "wm2" and (daylight := _DAYLIGHT.find(table)):
        # Daymet's radiation is the mean over the hours of daylight.
        seconds = _DAYLIGHT.read(table, daylight)
        table.refuse((seconds > 0) & (seconds <= 24), daylight, "is not in s. Call it 'dayl (h)'")
        values: Floats = plain_numbers(table.cells[column]) * seconds / 1e6
    else:
        values = quantity.read(table, column)
    text = table.cells[column].notna().to_numpy() & ~np.isfinite(values)
    table.take(np.flatnonzero(text & matters)).numbers(column)
    low, high = values < quantity.plausible[0], values > quantity.plausible[1]
    throughout = high.sum() > max(1, _STRAY_SHARE * np.isfinite(values).sum())
    _refuse_in_season(table, high, matters | throughout, column, quantity.advice)
    reason = (
        f"is impossible as {quantity.header}. If it stands for a missing value, leave it empty or "
        "give --set reader.missing_value=CODE"
    )
    _refuse_in_season(table, low | text & ~matters, matters, column, reason)
    return np.where(text | low | high, np.nan, values)


def _refuse_in_season(table: Table, wrong: Mask, matters: Mask, column: str, reason: str) -> None:
    table.refuse(wrong & matters, column, reason)
    if wrong.any():
        log.info(
            f"{table.source}: {column} is impossible on {wrong.sum():,} of the days outside the "
            f"seasons, and is read as missing there (row {some_of(table.cells.index[wrong])})."
        )


def _dates(table: Table) -> pd.DatetimeIndex:
    """From a date, or from a year with its day, or with a month and its day."""
    year, month = table.find("year"), table.find("month", "mo")
    day_of_year = table.find("doy", "yday", "day_of_year")
    if table.find("date", "yyyymmdd") or not year:
        return table.dates(table.column(*_DATE_NAMES))
    day = day_of_year or table.column("day", "dy")
    by_month = bool(month and not day_of_year)
    parts = [table.numbers(name) for name in (year, month if by_month else None, day) if name]
    spelt = ["-".join(f"{part:g}" for part in row) for row in zip(*parts, strict=True)]
    dates = pd.to_datetime(spelt, format="%Y-%m-%d" if by_month else "%Y-%j", errors="coerce")
    table.refuse(dates.year != parts[0], day, "makes no date with the rest of its row")
    return dates


def _check_radiation(srad: pd.Series, column: str, where: str) -> None:
    if not _SRAD.unit(column) and 0 < srad.max() < _MOST_KWH:
        raise InputError(
            f"{where}: {column} is {srad.max():g} at most, so it could be in kWh/m² as well as in "
            "MJ/m². Call the column 'srad (kWh/m2)' or 'srad (MJ/m2)', and give all its rows in "
            "that unit."
        )
    if len(dark := srad.index[srad == 0]):
        log.warning(
            f"{where}: srad is 0 on {some_of(day.date() for day in dark)}, so nothing grows then. "
            "If that is a gap, leave it empty and give --set reader.fill_gaps=DAYS."
        )


def _filled(days: pd.DataFrame, longest: int, where: str) -> pd.DataFrame:
    """Bridge gaps of up to ``longest`` days by straight lines, and with no rain."""
    if not longest:
        return days
    days = days.asfreq("D")
    bridged = days.interpolate(limit_area="inside")
    bridged["rain"] = bridged["rain"].mask(days["rain"].isna() & bridged["rain"].notna(), 0.0)
    if "tmin" in days and "tmax" in days:
        bridged["tmin"] = bridged["tmin"].clip(upper=days["tmax"])
        bridged["tmax"] = bridged["tmax"].clip(lower=bridged["tmin"])
    for name in days.columns:
        gaps = days[name].isna()
        lengths = gaps.groupby((~gaps).cumsum()).transform("sum")
        short = gaps & (lengths <= longest) & bridged[name].notna()
        days.loc[short, name] = bridged[name]
        if short.any():
            dates = some_of(day.date() for day in days.index[short])
            log.warning(f"{where}: filled {name} on {short.sum():,} of the days ({dates}).")
    return days.dropna(how="all")
