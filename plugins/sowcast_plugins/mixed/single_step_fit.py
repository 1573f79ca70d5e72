"""GBLUP's fit when some tested lines have no genotypes. It still ends in marker effects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from sowcast.interfaces import Dataset, Floats, Job, Labels, Section, scoring_job
from sowcast_plugins.mixed.estimates import Estimates
from sowcast_plugins.mixed.fit import Dominance, MixedFit
from sowcast_plugins.mixed.lineage import Inherited, Lineage
from sowcast_plugins.mixed.regression import bound_warnings
from sowcast_plugins.mixed.single_step import SingleStepModel, SingleStepUncertainty
from sowcast_plugins.mixed.trait import Trait


@attrs.frozen(kw_only=True, eq=False)
class SingleStepFit(MixedFit):
    """A genotyped line is predicted from its markers. Another line also has a remainder."""

    uncertainty: SingleStepUncertainty  # type: ignore[assignment]
    weights: Floats
    """A line's remainder is these times its covariances with those of the tested lines."""

    @property
    def genetic_variance(self) -> float:
        return self.effect_variance * self.uncertainty.lineage.scale

    def shareable(self, job: Job) -> MixedFit | None:  # type: ignore[override]
        """The marker effects alone. Without markers, all that it knows is of its own lines."""
        if not len(self.means):
            return None
        fields = {name: getattr(self, name) for name in attrs.fields_dict(MixedFit)}
        return MixedFit(**fields).shareable(job)

    def sections(self) -> Sequence[Section]:
        lineage = self.uncertainty.lineage
        variances, *others = super().sections()
        return [variances, _pedigree(lineage), *others[: None if len(self.means) else -1]]

    def tables(self) -> Mapping[str, pd.DataFrame]:
        return {name: table for name, table in super().tables().items() if len(table)}

    def _of_relatives(self, ids: Labels, cases: Dataset) -> Floats:
        """Those that were genotyped in training keep their genotypes."""
        lineage, scores = self.uncertainty.lineage, np.empty((4, len(ids)))
        rows = lineage.rows_of(ids)
        scores[:, rows >= 0] = self._of_genotyped(lineage.dosages.genotypes, rows[rows >= 0])
        scores[:, rows < 0] = super()._of_relatives(ids[rows < 0], cases)
        return scores

    def _lineage(self, cases: Dataset) -> Lineage:
        return self.uncertainty.lineage

    def _inherited(self, lines: Inherited) -> tuple[Floats, Floats]:
        values = lines.dosages.times(self.effects) + lines.covariances @ self.weights
        return values, self.uncertainty.pev_of_relatives(lines, scoring_job())


def fit_single_step(trait: Trait, job: Job) -> SingleStepFit:
    """REML with H, and then the exact posterior of the marker effects and the remainders."""
    data, terms, model = trait.data, trait.terms, SingleStepModel.of(trait, job)
    estimates, lineage = Estimates.of(model), model.lineage
    variance, coding = estimates.variance("additive"), estimates.coding(lineage.scale)
    with job.threaded_blas():
        records = estimates.line_records
        uncertainty = SingleStepUncertainty(
            lineage, records.absorption(), 1 / variance, variance * model.scale**2, coding
        )
        weights = model.scale * uncertainty.solve(records.totals[:, None], job)
        effects = uncertainty.effects(weights)
        values = uncertainty.values(effects) + lineage.remainder() @ weights
        parts: dict[str, Any] = estimates.parts_of_fit(values[:, 0])
    additive, others = np.split(effects[:, 0], [len(lineage.dosages.means)])
    tested = lineage.dosages.take(lineage.rows[lineage.rows >= 0])
    source = "markers and the pedigree" if len(additive) else "relationships in the pedigree"
    return SingleStepFit(
        trait=terms.trait,
        markers=data.genotypes.markers,
        means=lineage.dosages.means,
        ploidy=data.genotypes.ploidy,
        effects=additive,
        weights=weights[:, 0],
        dominance=Dominance.of(coding, others, tested),
        uncertainty=uncertainty,
        effect_variance=variance * model.scale**2 / lineage.scale,
        line_variance=lineage.unit * lineage.scale,
        warnings=[*estimates.warnings(), *bound_warnings(parts["components"], terms, of=source)],
        **parts,
    )


def _pedigree(lineage: Lineage) -> Section:
    known = (lineage.pedigree.parents_of(lineage.tested) >= 0).sum(axis=1)
    lines = pd.DataFrame(
        {
            "tested_lines": np.where(lineage.rows < 0, "without genotypes", "genotyped"),
            "known_parents": known,
            "inbreeding": lineage.inbreeding,
        }
    )
    kinds = lines.groupby(["tested_lines", "known_parents"])["inbreeding"]
    method = (
        "Lines without genotypes enter by single step: they have the dosages that their genotyped "
        "relatives lead one to expect, and the pedigree accounts for the rest."
        if len(lineage.genotyped)
        else "There are no markers, so the lines are related by the pedigree alone, and 'additive' "
        "is the variance among its founders. Full sibs without records get the same prediction."
    )
    size = f"The pedigree has {len(lineage.pedigree):,} lines."
    table = kinds.agg(lines="size", mean_inbreeding="mean").reset_index()
    return Section("Pedigree", f"{size} {method}", table)
