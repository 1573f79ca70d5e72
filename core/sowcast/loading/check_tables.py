"""The tables of `sowcast.check`, but for near-identical lines."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from sowcast.arrays import Floats
from sowcast.data.dataset import Dataset
from sowcast.data.environment import Environment
from sowcast.data.genotypes import Genotypes
from sowcast.data.outliers import OUTLYING, deviations
from sowcast.data.records import Records
from sowcast.data.season import possible_season
from sowcast.loading.joining import near_matches


def inputs(data: Dataset) -> pd.DataFrame:
    """What was read, and how."""
    rows = [
        (its.role, Path(its.name).name, its.format, its.content, "; ".join(its.notes))
        for its in data.inputs
    ]
    return pd.DataFrame(rows, columns=["input", "file", "format", "content", "how"])


def unmatched(data: Dataset) -> pd.DataFrame:
    """The IDs that have records but no genotypes, those that nearly match first."""
    left_out = data.ungenotyped.ids if data.ungenotyped else np.array([], object)
    ids, counts = np.unique(left_out, return_counts=True)
    near = near_matches(ids, data.line_ids if len(ids) else ())
    table = pd.DataFrame(
        {"id": ids, "records": counts, "nearly": [near.get(one, "") for one in ids]}
    )
    return table.sort_values(
        "nearly", key=lambda names: names == "", kind="stable", ignore_index=True
    )


def markers(genotypes: Genotypes) -> pd.DataFrame:
    """Each marker's share of missing calls, and its minor allele frequency."""
    return genotypes.markers.assign(missing=genotypes.missing, maf=genotypes.minor_frequencies)


def lines(data: Dataset) -> pd.DataFrame:
    """Each line's records, and its shares of missing and of heterozygous calls."""
    genotypes = data.genotypes
    count, total = genotypes.shape
    missing, heterozygous = np.zeros((2, count), int)
    for block in genotypes.blocks():
        dosages = genotypes.dosages(block)
        missing += np.isnan(dosages).sum(axis=1)
        heterozygous += ((dosages > 0.5) & (dosages < genotypes.ploidy - 0.5)).sum(axis=1)
    return pd.DataFrame(
        {
            "id": genotypes.lines,
            "records": np.bincount(data.line_of_record, minlength=count)[:count],
            "missing": missing / total,
            "heterozygous": heterozygous / np.maximum(total - missing, 1),
        }
    )


def columns(records: Records) -> pd.DataFrame:
    """The range of each numeric column, and the first cell in it that is no number."""
    rows = []
    for name, values in _measured(records).items():
        cells = records.labels(name)
        text = np.flatnonzero((cells != "") & np.isnan(values))[:1]
        fault = "".join(f"{cells[row]!r} in row {records.cells.index[row]}" for row in text)
        spread = np.nanquantile(values, [0, 0.5, 1])
        rows.append((name, np.isfinite(values).sum(), (cells == "").sum(), *spread, fault))
    header = ["column", "values", "missing", "lowest", "median", "highest", "not_a_number"]
    return pd.DataFrame(rows, columns=header)


def outliers(records: Records) -> pd.DataFrame:
    """Records far from the others of their environment, the farthest first."""
    header = ["row", "id", "environment", "column", "value", "median", "deviations"]
    rows = []
    for name, values in _measured(records).items():
        median, distances = deviations(values, records.environments)
        for row in np.flatnonzero(np.abs(distances) > OUTLYING).tolist():
            which = records.cells.index[row], records.ids[row], records.environments[row]
            rows.append((*which, name, values[row], median[row], distances[row]))
    table = pd.DataFrame(rows, columns=header)
    return table.sort_values("deviations", key=abs, ascending=False, ignore_index=True)


def weather_gaps(data: Dataset) -> pd.DataFrame:
    """Each run of days without a value, from sowing to the stated end of the season."""
    header = ["environment", "lacking", "first", "last", "days"]
    return pd.DataFrame(
        [(name, *gap) for name, its in data.environments.items() for gap in _gaps(its)],
        columns=header,
    )


def _gaps(environment: Environment) -> Iterator[tuple[str, str, str, int]]:
    if (weather := environment.weather) is None or weather.empty:
        return
    first = pd.Timestamp(environment.sowing_date or weather.index[0])
    last = max(first, pd.Timestamp(environment.harvest_date or weather.index[-1]))
    if environment.sowing_date:
        end = pd.Timestamp(possible_season(environment)[1])
        last = end if environment.max_season_days or environment.harvest_date else min(last, end)
    usual = weather.columns.intersection(["tmin", "tmax", "srad", "rain"])
    given = [name for name in usual if name != "rain" or weather[name].notna().any()]
    absent = weather[given].reindex(pd.date_range(first, last)).isna()
    lacking = pd.Series([", ".join(absent.columns[row]) for row in absent.to_numpy()], absent.index)
    for _, run in lacking.groupby((lacking != lacking.shift()).cumsum()):
        if run.iloc[0]:
            yield run.iloc[0], f"{run.index[0]:%Y-%m-%d}", f"{run.index[-1]:%Y-%m-%d}", len(run)


def _measured(records: Records) -> dict[str, Floats]:
    """The records' own numeric columns."""
    return records.drop(["id", "environment", *records.inherited]).numeric_columns()
