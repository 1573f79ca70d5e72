"""The figures of Technow et al. (2015), drawn from our own runs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sowcast.interfaces import CropModel, Floats, Plot, create
from sowcast_plugins.crops.muchow import development
from sowcast_plugins.papers.technow_2015.protocol import METHODS, Results, accuracy
from sowcast_plugins.papers.technow_2015.seasons import PLANTS_PER_M2, YEARS, Seasons
from sowcast_plugins.simulators.maize import TRAITS, Population

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MATURITIES = {"early": 6, "intermediate": 14.5, "late": 23}
"""The leaf numbers of Figure 2."""
OTHER_TRAITS = {
    "AM": "Largest leaf (cm²)",
    "SRE": "Radiation use (g/MJ)",
    "MTU": "Grain filling (°C·d)",
}
_LINES_JOINED = 40


def weather(seasons: Seasons) -> Plot:
    """Figure 1."""

    def draw(figure: Figure) -> None:
        grid = figure.subplots(2, 2, sharex=True, sharey="row")
        for column, year in zip(grid.T, YEARS, strict=True):
            daily = seasons.daily(year)
            days = np.arange(1, len(daily) + 1)
            variables = (daily["tmin"] + daily["tmax"]) / 2, daily["srad"]
            for axes, values in zip(column, variables, strict=True):
                axes.plot(days, values, linewidth=1)
                smooth = values.rolling(21, center=True, min_periods=1).mean()
                axes.plot(days, smooth, color="grey", linewidth=4, alpha=0.6)
            column[0].set_title(seasons.label(year))
            column[1].set_xlabel("Days from sowing")
        grid[0, 0].set_ylabel("Mean temperature (°C)")
        grid[1, 0].set_ylabel("Radiation (MJ/m²)")

    caption = f"The two seasons, in {seasons.origin}. The grey line is a three-week mean."
    return Plot("weather", caption, draw, (8, 5))


def growth(seasons: Seasons) -> Plot:
    """Figure 2."""

    def curves(year: int) -> dict[str, Floats]:
        daily = _grown(seasons, year)
        return {"Biomass (g/m²)": daily["biomass"], "Grain (g/m²)": daily["grain"]}

    caption = (
        "Growth of lines with 6, 14.5 and 23 leaves, and the other traits at the middle of their "
        "ranges. The dotted line is the end of the season."
    )
    return Plot("growth", caption, partial(_draw_seasons, seasons, curves), (8, 5))


def predictions(results: Results) -> Plot:
    """Figure 3."""
    population, label = results.population, results.seasons.label

    def draw(figure: Figure) -> None:
        truth = population.true_yields.loc[population.test_lines].to_numpy().T
        grid = figure.subplots(2, 2, sharex="col")
        for row, method in enumerate(METHODS.values()):
            for column, year in enumerate(YEARS):
                predicted, axes = results.predictions[0, row, column], grid[row, column]
                axes.scatter(truth[column], predicted, s=6, alpha=0.4, color=f"C{row}")
                r = accuracy(predicted, truth[column])
                axes.set_title(f"{method} in {label(year)}: r = {r:.2f}")
        figure.supxlabel("True yield (g/m²)", size="medium")
        figure.supylabel("Predicted yield (g/m²)", size="medium")

    caption = (
        f"The {len(population.test_lines):,} test lines, predicted from the yields of "
        f"{len(population.phenotypes)} others in {label(YEARS[0])}. This is replicate "
        f"{results.example}, whose accuracies lie nearest to the means."
    )
    return Plot("predictions", caption, draw, (8, 6))


def leaf_number(population: Population, seasons: Seasons) -> Plot:
    """Figure 4."""

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, 2, sharey=True)
        for axes, year in zip(panels, YEARS, strict=True):
            yields = population.true_yields[seasons.name(year)]
            axes.scatter(population.traits["TLN"], yields, s=6, alpha=0.4)
            axes.set(title=seasons.label(year), xlabel="Total leaf number")
        panels[0].set_ylabel("True yield (g/m²)")

    caption = "Each line's true yield against its leaf number, in one population."
    return Plot("leaf_number", caption, draw, (8, 3.5))


def replicates(results: Results) -> Plot:
    """Figure S2."""
    label = results.seasons.label
    cells = [cell for _, cell in results.accuracies.groupby(["estimation", "prediction"])]
    rows = len(cells) // len(YEARS)

    def draw(figure: Figure) -> None:
        grid = figure.subplots(rows, len(YEARS), sharex=True, sharey=True)
        for axes, cell in zip(grid.flat, cells, strict=True):
            estimation, prediction = cell[["estimation", "prediction"]].iloc[0]
            axes.axline((0, 0), slope=1, color="grey", linewidth=1)
            axes.scatter(cell["gblup"], cell["cgm_wgp"], s=22, alpha=0.7)
            axes.set(xlim=(-1, 1), ylim=(-1, 1), title=f"{estimation} → {label(prediction)}")
            axes.locator_params(nbins=4)
        figure.supxlabel("Accuracy of GBLUP", size="medium")
        figure.supylabel("Accuracy of CGM-WGP", size="medium")

    caption = (
        "Each point is one replicate, by estimation year → prediction year. Above the diagonal, "
        "the crop model wins."
    )
    return Plot("replicates", caption, draw, (8, 0.4 + 3.4 * rows))


def leaf_area(seasons: Seasons) -> Plot:
    """Figure S1."""

    def curves(year: int) -> dict[str, Floats]:
        green = _grown(seasons, year)["leaf_area_index"] / PLANTS_PER_M2[year]
        _, thermal_time = development(seasons.daily(year))
        dead = 0.00161 * np.exp(0.00328 * thermal_time[:, None])
        total = green / np.where(dead < 1, 1 - dead, np.nan)
        return {"Total leaf area (m²/plant)": total, "Senescent (m²/plant)": total * dead}

    caption = "The leaves of the three lines of Figure 2. The dotted line is the end of the season."
    return Plot("leaf_area", caption, partial(_draw_seasons, seasons, curves), (8, 5))


def other_traits(population: Population, seasons: Seasons) -> Plot:
    """Figure S3."""

    def draw(figure: Figure) -> None:
        grid = figure.subplots(2, len(OTHER_TRAITS), sharex="col", sharey=True)
        for row, year in zip(grid, YEARS, strict=True):
            yields = population.true_yields[seasons.name(year)]
            for axes, (trait, label) in zip(row, OTHER_TRAITS.items(), strict=True):
                axes.scatter(population.traits[trait], yields, s=4, alpha=0.4)
                axes.set(title=seasons.label(year), xlabel=label if year == YEARS[-1] else "")
            row[0].set_ylabel("True yield (g/m²)")

    caption = "Each line's true yield against its other three traits, in one population."
    return Plot("other_traits", caption, draw, (8, 5))


def two_years(population: Population, seasons: Seasons) -> Plot:
    """Figure S4."""
    yields = population.true_yields.to_numpy()

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot([1, 2], yields[:_LINES_JOINED].T, color="grey", linewidth=0.6, alpha=0.6)
        axes.violinplot(yields, widths=0.4, showextrema=False)
        axes.set_xticks([1, 2], map(str, YEARS))
        axes.set(title=" and ".join(map(seasons.label, YEARS)), ylabel="True yield (g/m²)")

    caption = (
        f"The true yields of one population. Grey lines follow {_LINES_JOINED} of its lines, and "
        "cross where those change rank."
    )
    return Plot("two_years", caption, draw, (6, 4))


def _draw_seasons(
    seasons: Seasons, curves: Callable[[int], dict[str, Floats]], figure: Figure
) -> None:
    """A column for each year, and a row for each of its two days × `MATURITIES` curves."""
    grid = figure.subplots(2, 2, sharex=True, sharey="row")
    for column, year in zip(grid.T, YEARS, strict=True):
        for axes, (label, curve) in zip(column, curves(year).items(), strict=True):
            axes.plot(np.arange(1, len(curve) + 1), curve, label=list(MATURITIES))
            axes.axvline(len(curve), color="grey", linestyle=":")
            axes.set(xlabel="Days from sowing", ylabel=label)
            axes.label_outer()
        column[0].set_title(seasons.label(year))
    grid[1, 0].legend()


def _grown(seasons: Seasons, year: int) -> dict[str, Floats]:
    """Days × `MATURITIES`, with the other traits at the middle of their ranges."""
    crop: CropModel = create(CropModel, "muchow")
    traits = np.tile(TRAITS[["lowest", "highest"]].mean(axis=1).to_numpy()[:, None], 3)
    traits[0] = list(MATURITIES.values())
    return dict(crop.daily(crop.prepare(seasons.environment(year)), traits))
