"""What `select` returns: the chosen lines, in words and plots."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import numpy as np

from sowcast.errors import some_of
from sowcast.outputs.replacing import output_file
from sowcast.reporting.formats import format_gain
from sowcast.reporting.sections import Outcome, Plot, Reported, Section
from sowcast.reporting.tables import write_table
from sowcast.selection.chosen import ChosenLines
from sowcast.selection.window import CHANCE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HEADLINE_ROWS = 10
_MOST_PANELS = 6
_MOST_IN_HEAT_MAP = 400


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Selection(ChosenLines, Reported):
    """What `sowcast.select` returns. `chosen` is the list."""

    @property
    def outcome(self) -> Outcome:
        """The selection as a report."""
        shown = ["rank", "id", *["index"] * (len(self.weights) > 1)]
        shown += [f"{trait}_{self.criteria.ranked_by(trait)}" for trait in self.weights]
        shown += [f"{trait}_predicted" for trait in self._candidates]
        tables = {"chosen": self.chosen, "gains": self.gains}
        gains = Plot(
            "gains", "The chosen lines among the candidates.", self._draw_gains, self._size
        )
        sections = [
            Section("The chosen lines", self._rules(), self.chosen),
            Section("Expected gain", _GAIN, self.gains, [gains]),
        ]
        if self.diversity is not None:
            tables["diversity"] = self.diversity
            caption = "The relatedness of every two lines, in the order of their ranks."
            plot = Plot("relatedness", caption, self._draw_relatedness, (7, 3.4))
            sections.append(Section("Diversity", _DIVERSITY, self.diversity, [plot]))
        return Outcome(
            title="Selection",
            answer=" ".join(filter(None, [self._summary(), self._cost()])),
            headline=self.chosen.filter(shown).head(HEADLINE_ROWS),
            doubts=self.doubts,
            sections=sections,
            tables=tables,
        )

    def save(self, path: Path | str) -> None:
        """Write the list as ``.csv`` or ``.xlsx``. Only an unedited list is replaced."""
        with output_file(path, "select") as draft:
            write_table(self.chosen, draft)

    def __repr__(self) -> str:
        return f"{self._summary()}\n{self.chosen}"

    def _summary(self) -> str:
        gains = ", ".join(
            f"{format_gain(self._gain(trait, self._ids))} in {trait}" for trait in self._candidates
        )
        basis = "an index of their gebv" if len(self.weights) > 1 else "gebv"
        aims = " and ".join(
            f"{'more' if weight > 0 else 'less'} {trait}" for trait, weight in self.weights.items()
        )
        ranking = self._by_chance or f"{basis}, taking {aims} as better"
        kind = "untested lines" if self.criteria.untested else "lines"
        result = f"Their expected gain over the average candidate is {gains}."
        if self._by_chance:
            chances = self.chosen.filter([f"{trait}_{CHANCE}" for trait in self.weights])
            result = f"That chance is {chances.to_numpy().mean():.0%} on average."
        return (
            f"Chose {len(self._ids):,} of {len(self._index):,} {kind}, led by {self._ids[0]}. "
            f"They are ranked by {ranking}. {result}{self._where()}"
        )

    @property
    def _by_chance(self) -> str:
        """In words, the index of stages that have only windows. Any other index gives none."""
        stages = [trait for trait in self.weights if self.criteria.ranked_by(trait) == CHANCE]
        return " plus ".join(f"the chance that {trait} falls in its window" for trait in stages)

    def _where(self) -> str:
        if self.main_effects:
            return (
                f" Nothing shows that to be specific to {some_of(self.environments)} for "
                f"{some_of(self.main_effects)}: the predictions give no line another gebv in "
                "another environment."
            )
        if (count := len(self.environments)) > 1:
            return f" That is the mean of {count:,} environments: {some_of(self.environments)}."
        return "".join(f" That is in {name}." for name in self.environments)

    def _cost(self) -> str:
        if self.diversity is None or len(self.diversity) == 1 or len(self._ids) == 1:
            return ""
        if self._ids == self._ids_without_limit:
            return f"The {self.criteria.limits} turned no line away."
        limited, free = self.diversity.to_dict("records")
        changes = ", ".join(
            f"{format_gain(limited[f'{trait}_gain'] - free[f'{trait}_gain'])} in {trait}"
            for trait in self.weights
        )
        return (
            f"The limit takes the relatedness of the closest two from "
            f"{free['max_relatedness']:z.2f} to {limited['max_relatedness']:z.2f}, and the mean "
            f"from {free['mean_relatedness']:z.2f} to {limited['mean_relatedness']:z.2f}. "
            f"The list keeps {limited['diversity_kept']:.1%} of the candidates' gene diversity, "
            f"against {free['diversity_kept']:.1%}. The limit changes the gain by {changes}."
        )

    def _rules(self) -> str:
        criteria = self.criteria
        terms = ", ".join(f"{trait} by {weight:g}" for trait, weight in self.weights.items())
        unit = "unit" if criteria.per_unit else "standard deviation"
        rules = [
            *(f"{name} at least {level:g}" for name, level in criteria.min.items()),
            *(f"{name} at most {level:g}" for name, level in criteria.max.items()),
            *(f"{name} within {days}" for name, days in criteria.window.items()),
            *(f"a quota of {amount} by {name}" for name, amount in criteria.quota.items()),
        ]
        if criteria.max_relatedness is not None:
            rules.append(f"no two lines more related than {criteria.max_relatedness:g}")
        if criteria.keep_diversity is not None:
            rules.append(f"at least {criteria.keep_diversity:g} of the gene diversity kept")
        sentences = [f"The index weighs {terms}, for each {unit} of gebv."]
        if self._by_chance:
            sentences = [f"The index is {self._by_chance}."]
        if criteria.environment:
            sentences.append(f"Predictions are for {', '.join(criteria.environment)}.")
        if rules:
            sentences.append(f"The rules are: {'; '.join(rules)}.")
        return " ".join(sentences)

    @property
    def _size(self) -> tuple[float, float]:
        return 7, 0.4 + 1.7 * min(len(self._candidates), _MOST_PANELS)

    def _draw_gains(self, figure: Figure) -> None:
        traits = sorted(self._candidates, key=lambda name: name not in self.weights)[:_MOST_PANELS]
        panels = figure.subplots(len(traits), squeeze=False)[:, 0]
        for axes, trait in zip(panels, traits, strict=True):
            gebv = self._candidates[trait]["gebv"]
            axes.hist(gebv[self._index.index].dropna(), 50, histtype="stepfilled", color="#c9d1cb")
            heights = np.full(len(self._ids), 0.08 * axes.get_ylim()[1])
            axes.plot(gebv[self._ids], heights, "|", markersize=13, label="chosen")
            for number, check in enumerate(self.criteria.check, 1):
                axes.axvline(gebv[check], color=f"C{number}", label=f"check {check}")
            axes.set(xlabel=f"gebv for {trait}", ylabel="Candidates")
        panels[0].legend(loc="upper left")

    def _draw_relatedness(self, figure: Figure) -> None:
        panels = figure.subplots(1, len(self._lists), squeeze=False)[0]
        for axes, (name, (ids, related)) in zip(panels, self._lists.items(), strict=True):
            count = min(len(ids), _MOST_IN_HEAT_MAP)
            extent = (0.5, count + 0.5, count + 0.5, 0.5)
            image = axes.imshow(related[:count, :count], "Blues", vmin=0, vmax=1, extent=extent)
            axes.set(title=name.capitalize(), xlabel="Rank")
            axes.locator_params(integer=True)
        figure.colorbar(image, ax=panels, label="Relatedness", shrink=0.8)


_GAIN = (
    "The gain is how much better the chosen lines are predicted to be than the average candidate, "
    "in the trait's units and in standard deviations of gebv. The predictions are already shrunk "
    "towards the mean, as far as the model doubts them."
)
_DIVERSITY = (
    "Relatedness is 1 for identical lines, and 0 for lines no more alike than any two in the "
    "genotypes. Gene diversity is the chance that two copies of a marker, drawn from the list, "
    "differ: more of it leaves more to select from later."
)
