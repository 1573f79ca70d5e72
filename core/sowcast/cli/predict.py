"""``sowcast predict``."""

from pathlib import Path

from sowcast.cli.flags import Assignments, options_from
from sowcast.cli.terminal import say_written
from sowcast.log import log
from sowcast.outputs.open_run import open_run
from sowcast.outputs.replacing import private_of
from sowcast.prediction.fitted import load_model
from sowcast.prediction.matching import MIN_OVERLAP
from sowcast.prediction.scoring import Coding


def predict(
    model: Path,
    /,
    *,
    genotypes: Path | None = None,
    pedigree: Path | None = None,
    out: Path,
    environments: Path | None = None,
    weather: Path | None = None,
    years: str | None = None,
    sowings: str | None = None,
    traits: bool = False,
    lines: Path | None = None,
    ploidy: int | None = None,
    coding: Coding = "check",
    min_overlap: float = MIN_OVERLAP,
    assignments: Assignments = (),
    workers: int | None = None,
    scheduler: str | None = None,
) -> None:
    """Score lines from a saved model.

    Parameters
    ----------
    model
        A file that 'sowcast fit' wrote.
    genotypes
        The candidates, in any format. Markers are matched by name or position.
    pedigree
        More candidates, as id, parent1, parent2: hybrids and other lines without genotypes.
    out
        The table to write: .csv, .tsv, .csv.gz or .xlsx.
    environments
        Where to predict. A model that uses weather defaults to its training environments.
    weather
        Daily weather for those environments.
    years
        FIRST:LAST: repeat each sowing in these years, and add spread, p10 and p_immature.
    sowings
        MM-DD,MM-DD: sow each environment on each of these days.
    traits
        Write each line's physiological traits, with their standard errors.
    lines
        Columns for the predictions to inherit, in place of the training's lines table.
    ploidy
        It need not be given, since it must be the model's.
    coding
        For markers without allele names: check the coding by the frequencies, or take the file to
        count the same alleles as the training genotypes, or the opposite ones.
    min_overlap
        The least share of the model's marker variance that the candidates must have.
    workers
        Cores to use. By default, all.
    scheduler
        The address of a Dask scheduler, to run an external crop model's program on a cluster.
    """
    inputs = [path for path in (model, genotypes, pedigree, environments, weather, lines) if path]
    inputs += filter(Path.exists, [private_of(model)])
    with open_run(
        out, "predict", {}, inputs=inputs, folder=False, workers=workers, scheduler=scheduler
    ) as opened:
        fitted = load_model(model)
        fitted.training.refuse_as_output(out)
        for doubt in fitted.doubts:
            log.warning(doubt)
        blocks = fitted.predict_blocks(
            genotypes,
            environments,
            weather,
            years,
            sowings=sowings,
            traits=traits,
            pedigree=pedigree,
            lines=lines,
            ploidy=ploidy,
            coding=coding,
            min_overlap=min_overlap,
            options=options_from(assignments),
            job=opened.job,
        )
        rows = opened.write_table(blocks)
    say_written(out, f"{rows:,} predictions")
