"""From blocks of candidates to the rows that `sowcast predict` writes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args

import attrs
import numpy as np
import pandas as pd

from sowcast.arrays import Floats, Indices, Labels
from sowcast.data.dataset import Dataset
from sowcast.data.environment import Environment
from sowcast.data.genotypes import Genotypes
from sowcast.data.pedigree import Pedigree
from sowcast.data.records import Records
from sowcast.data.table import Table
from sowcast.data.terms import Terms
from sowcast.errors import InputError, some_of
from sowcast.interfaces.checks import checked_predictions
from sowcast.interfaces.model import Fit, GPModel, Prediction
from sowcast.loading.joining import inherit
from sowcast.log import log
from sowcast.prediction.call_rate import call_rates, inflate_pev
from sowcast.prediction.frequencies import check_coding
from sowcast.prediction.matching import Match, match_markers
from sowcast.prediction.sowings import DATE, stage_dates
from sowcast.prediction.training import Training
from sowcast.prediction.years import over_years, sown_in
from sowcast.runtime.job import Job

Coding: TypeAlias = Literal["check", "same", "opposite"]

COLUMNS = ("predicted", "low", "high", "gebv", "sd", "reliability", "records", "additive")
YEAR_COLUMNS = ("spread", "p10", "p_immature")
PLOIDY = "model_ploidy"
"""A polyploid's column, for ``select``. The lines table may have a ``ploidy`` of its own."""

_CASES_AT_ONCE = 200_000


def aligned_blocks(
    blocks: Iterable[Genotypes], training: Training, coding: Coding, min_overlap: float, quiet: bool
) -> Iterator[tuple[Genotypes, Floats]]:
    """Blocks of one file at the model's markers, each with how much of its lines is known."""
    if coding not in get_args(Coding):
        raise InputError(f"--coding is one of {', '.join(get_args(Coding))}, not {coding!r}.")
    if not 0 <= min_overlap <= 1:
        raise InputError(f"--min-overlap is a share from 0 to 1, not {min_overlap:g}.")
    match = None
    poorly_called: list[str] = []
    for number, block in enumerate(blocks):
        if match is None:
            match = match_markers(training.markers, block.markers, coding == "opposite")
            match.refuse_below(min_overlap, block)
        candidates = match.aligned(block)
        if not number:
            if coding == "check":
                check_coding(candidates, match, training)
            elif not match.unverified.any():
                log.warning("--coding has no effect: both files name their alleles.")
            _report_overlap(match, block.source, quiet)
        call_rate = call_rates(candidates, match.variances, match.overlap, training.uncalled)
        poorly_called += list(candidates.lines[(call_rate < min_overlap) | (call_rate == 0)])
        yield candidates, call_rate
    if poorly_called:
        log.warning(
            f"Too many calls are missing to say much of {len(poorly_called):,} of the lines "
            f"({some_of(poorly_called)}). They are predicted near the mean, with low reliability."
        )


def _report_overlap(match: Match, source: str, quiet: bool) -> None:
    if match.overlap < 1:
        report = log.info if match.overlap > 0.99 else log.warning
        report(f"{match.describe(source)} Reliabilities are lower for it.")
    elif not quiet:
        log.info(match.describe(source))


@attrs.frozen(eq=False)
class Batch:
    """Candidates: the genotyped lines or, with a pedigree, their ``relatives`` instead."""

    genotypes: Genotypes
    call_rate: Floats
    pedigree: Pedigree | None = None
    relatives: Labels = attrs.field(factory=lambda: np.empty(0, object))

    def take(self, rows: Indices) -> Batch:
        """Some of the candidates."""
        if self.pedigree:
            return Batch(self.genotypes, self.call_rate[rows], self.pedigree, self.relatives[rows])
        return Batch(self.genotypes.take_lines(rows), self.call_rate[rows])


@attrs.frozen(kw_only=True, eq=False)
class Scorer:
    """A fit, and where it is to predict."""

    model: GPModel
    fit: Fit
    terms: Terms
    counts: pd.DataFrame | None
    lines: Table | None
    environments: Mapping[str, Environment]
    years: Sequence[int]
    unbounded: Collection[str] = ()
    """The environments in which ``low`` and ``high`` are left empty."""
    traits: bool = False
    """Whether the rows are the lines' physiological traits, in place of predictions."""
    _seasons: Mapping[str, Environment] = attrs.field(init=False)

    @_seasons.default
    def _each_year(self) -> Mapping[str, Environment]:
        sown = (sown_in(place, year) for place in self.environments.values() for year in self.years)
        return {season.name: season for season in sown} or self.environments

    def prepare(self, job: Job) -> None:
        """Let the fit do its long work, such as running a crop model's program in new seasons."""
        if not self.traits:
            self.fit.meet_environments(self._seasons.values(), job)

    def tables(self, batch: Batch) -> Iterator[pd.DataFrame]:
        """A row for each line, environment and trait, a few lines at a time."""
        step = max(1, _CASES_AT_ONCE // max(1, len(self._seasons)))
        count = len(batch.call_rate)
        for start in range(0, count, step):
            some = batch.take(np.arange(start, min(start + step, count)))
            yield self._traits(some) if self.traits else self._table(some)

    def _traits(self, batch: Batch) -> pd.DataFrame:
        columns: dict[str, Any] = {}
        for name, prediction in self.fit.line_traits(batch.genotypes).items():
            columns[name] = prediction.predicted
            if prediction.sd is not None:
                columns[f"{name}_se"] = inflate_pev(prediction, batch.call_rate).sd
        if not columns:
            raise InputError(f"--traits needs a model with a crop model, not {self.model.name}.")
        return pd.DataFrame({"id": batch.genotypes.lines} | columns)

    def _table(self, batch: Batch) -> pd.DataFrame:
        ids = batch.relatives if batch.pedigree else batch.genotypes.lines
        cases = _each_line_in(self._seasons, ids)
        cases = inherit(cases, self.lines, self._seasons)
        data = Dataset(
            batch.genotypes,
            cases,
            self._seasons,
            self.lines,
            relatives=batch.relatives,
            pedigree=batch.pedigree,
        )
        call_rate = batch.call_rate.repeat(len(cases) // len(ids))
        predictions = checked_predictions(self.model, self.fit, data, self.terms)

        rows = _each_line_in(self.environments, ids)
        by_trait = [
            rows.cells.assign(
                trait=trait, **self._columns(inflate_pev(prediction, call_rate), len(cases))
            ).assign(records=self._records(trait, rows.ids))
            for trait, prediction in predictions.items()
        ]
        names = ["id", "environment", "trait", *COLUMNS, *(YEAR_COLUMNS if self.years else ())]
        names += ["instability"] * any(its.instability is not None for its in predictions.values())
        for trait, table in zip(predictions, by_trait, strict=True):
            if trait in self.fit.dated_columns():
                table[DATE] = stage_dates(self.environments.values(), table["predicted"].to_numpy())
        names += [DATE] * any(DATE in table for table in by_trait)
        names += [PLOIDY] * (batch.genotypes.ploidy > 2)
        table = pd.concat(by_trait).assign(**{PLOIDY: batch.genotypes.ploidy})
        table = table.sort_index(kind="stable").reindex(columns=names)
        table.loc[table["environment"].isin(self.unbounded), ["low", "high"]] = np.nan
        return inherit(Records(table.reset_index(drop=True), ""), self._extra(names), {}).cells

    def _records(self, trait: str, lines: Labels) -> Any:
        """Each line's number of training records, which is NaN if the model does not know it."""
        if self.counts is None:
            return np.nan
        return self.counts[trait].reindex(lines, fill_value=0).to_numpy()

    def _columns(self, prediction: Prediction, count: int) -> dict[str, Floats]:
        columns = {
            name: np.full(count, np.nan) if values is None else values
            for name, values in attrs.asdict(prediction, recurse=False).items()
        }
        if not self.years:
            return columns
        return over_years({name: its.reshape(-1, len(self.years)) for name, its in columns.items()})

    def _extra(self, names: Sequence[str]) -> Table | None:
        """The lines table, less the columns whose names the predictions use."""
        return None if self.lines is None else self.lines.drop(names[1:])


def _each_line_in(environments: Iterable[str], lines: Labels) -> Records:
    names = np.array(list(environments) or [""], object)
    return Records.of(lines.repeat(len(names)), np.tile(names, len(lines)), "the candidates")
