"""`sowcast select`."""

from pathlib import Path
from typing import Annotated, Any

import attrs
from cyclopts import Parameter

from sowcast.cli.flags import Assignments, Repeated, options_from
from sowcast.cli.terminal import print_findings, print_outcome, say_written
from sowcast.outputs.open_run import names_a_table, open_run
from sowcast.runtime.disk import is_stream
from sowcast.selection import select as verb


def select(
    *predictions: Path,
    n: int,
    out: Path,
    weight: Repeated = (),
    per_unit: bool = False,
    minimum: Annotated[Repeated, Parameter(name="--min")] = (),
    maximum: Annotated[Repeated, Parameter(name="--max")] = (),
    window: Repeated = (),
    environment: Repeated = (),
    untested: bool = False,
    check: Repeated = (),
    lines: Path | None = None,
    quota: Repeated = (),
    genotypes: Path | None = None,
    pedigree: Path | None = None,
    ploidy: int | None = None,
    max_relatedness: float | None = None,
    keep_diversity: float | None = None,
    assignments: Assignments = (),
) -> None:
    """Choose the best lines, by one trait or by an index of several.

    Parameters
    ----------
    predictions
        Files from 'sowcast predict'.
    n
        The number of lines to choose.
    out
        A .csv or .xlsx file. Any other name is a folder, which gets a report too.
    weight
        TRAIT=WEIGHT, for each standard deviation of gebv; negative if less is better. By default
        1 for each trait that has no culling level; a file with several traits needs weights.
        TRAIT.additive weighs the part that a parent passes on. May be repeated.
    per_unit
        Take the weights as being for each unit of the trait, as prices are.
    minimum
        TRAIT=VALUE: cull lines predicted below it. TRAIT.COLUMN=VALUE culls by another column,
        as in yield.reliability=0.4. May be repeated.
    maximum
        TRAIT=VALUE: cull lines predicted above it. May be repeated.
    window
        TRAIT=FIRST:LAST: cull lines whose stage is predicted outside these days from sowing, or
        these dates as MM-DD, in any environment. May be repeated.
    environment
        An environment to select for. By default all are averaged. May be repeated.
    untested
        Choose only among lines without training records.
    check
        A line to show each chosen line's difference from. May be repeated.
    lines
        One row a line: id, and columns that the list inherits.
    quota
        COLUMN=5 takes at most 5 lines of each level, COLUMN=2:5 at least 2 as well, and
        COLUMN:LEVEL=5 binds one level. May be repeated.
    genotypes
        The candidates' marker calls, to measure the list's diversity.
    pedigree
        The parents of candidates that have no genotypes: id, parent1, parent2.
    ploidy
        Dosages run from 0 to this. By default, what the predictions or a VCF state, or else 2.
    max_relatedness
        Choose no two lines more related than this, from 0 (unrelated) to 1 (identical).
    keep_diversity
        Keep at least this share of the candidates' gene diversity, such as 0.9.
    """
    arguments: dict[str, Any] = {
        "predictions": predictions,
        "n": n,
        "weights": options_from(weight, "--weight"),
        "per_unit": per_unit,
        "minimum": options_from(minimum, "--min"),
        "maximum": options_from(maximum, "--max"),
        "windows": options_from(window, "--window"),
        "environment": environment,
        "untested": untested,
        "checks": check,
        "lines": lines,
        "quotas": options_from(quota, "--quota"),
        "genotypes": genotypes,
        "pedigree": pedigree,
        "ploidy": ploidy,
        "max_relatedness": max_relatedness,
        "keep_diversity": keep_diversity,
        "options": options_from(assignments),
    }
    folder = not names_a_table(out)
    with open_run(out, "select", arguments, folder=folder) as run:
        chosen = verb.select(**arguments)
        if folder:
            run.write(chosen.outcome)
        else:
            chosen.save(out)
    if not is_stream(out):
        print_outcome(attrs.evolve(chosen.outcome, doubts=()))
        print()
        print_findings(chosen.gains)
    say_written(out, f"{len(chosen.chosen):,} lines")
