"""Which allele the candidates count, where the files leave it open, and at any ploidy."""

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import sowcast
from sowcast import InputError
from sowcast.genetics import Coancestry, Relationship
from sowcast.interfaces import Genotypes, marker_table
from sowcast.prediction.matching import match_markers
from sowcast.testing import Trial

RNG = np.random.default_rng(3)
NAMES = [f"m{marker}" for marker in range(200)]


def table(dosages):
    return pd.DataFrame(dosages, [f"L{line}" for line in range(len(dosages))], NAMES)


def trained(genotypes, model="gblup", options=None, **how):
    dosages = sowcast.read_genotypes(genotypes, **how)
    values = np.nan_to_num(dosages.dosages()[:, :30]).sum(axis=1)
    trial = pd.DataFrame({"id": dosages.lines, "y": values + np.arange(len(values)) % 5})
    return sowcast.fit(
        sowcast.load(genotypes, trial, **how), "y", model, options=options, workers=1
    )


def with_alleles(frame, ploidy=2, **alleles):
    markers = marker_table(NAMES, **alleles)
    return Genotypes.from_dosages(frame.index, markers, frame.to_numpy(), ploidy=ploidy)


FAMILY = table(2 * (np.cumsum(RNG.random((150, 200)) < 0.2, 1) + RNG.integers(0, 2, (150, 1))) % 4)
OLD, NEW = FAMILY[:100], FAMILY[100:]
TETRAPLOIDS = table(RNG.binomial(4, RNG.uniform(0.1, 0.9, 200), (60, 200)))


class TestOneFamily:
    @pytest.fixture(scope="class")
    @staticmethod
    def model():
        return trained(OLD)

    def test_new_lines_need_the_coding_and_either_answer_is_followed(self, model):
        with pytest.raises(InputError, match=r"as in one family.*--coding same"):
            model.predict(NEW)
        alleles = {"counted": "G", "other": "A"}
        named = trained(with_alleles(OLD, **alleles)).predict(with_alleles(NEW, **alleles))
        assert_frame_equal(model.predict(NEW, coding="same"), named)
        assert_frame_equal(model.predict(2 - NEW, coding="opposite"), named)

    def test_one_training_line_settles_it(self, model):
        assert_frame_equal(model.predict(FAMILY[99:]), model.predict(FAMILY[99:], coding="same"))
        with pytest.raises(InputError, match=r"L99 had the opposite calls.*--coding opposite"):
            model.predict(2 - FAMILY[99:])

    def test_an_id_that_is_used_again_settles_nothing(self, model):
        with pytest.raises(InputError, match="as in one family"):
            model.predict(NEW.set_axis(OLD.index[:50]))

    def test_an_f1_settles_nothing(self):
        f1 = pd.DataFrame(1, ["F1"], NAMES)
        with pytest.raises(InputError, match="as in one family"):
            trained(pd.concat([OLD, f1])).predict(pd.concat([NEW, f1]))

    def test_the_training_file_is_known_without_any_line_of_it(self, model):
        training = attrs.evolve(model.training, fingerprints=model.training.fingerprints[:0])
        assert_frame_equal(attrs.evolve(model, training=training).predict(OLD), model.predict(OLD))


def test_slight_leans_that_are_closely_repeated_settle_it():
    frame = table(RNG.binomial(2, RNG.uniform(0.35, 0.65, 200), (600, 200)))
    model = trained(frame[:300])
    assert len(model.predict(frame[300:])) == 300
    with pytest.raises(InputError, match="--coding"):
        model.predict(2 - frame[300:])


@pytest.mark.parametrize("alleles", [{}, {"counted": "1", "other": "2"}])
def test_files_that_each_count_their_own_minor_allele_are_refused(alleles):
    frame = table(2 * RNG.binomial(1, RNG.uniform(0.05, 0.95, 200), (130, 200)))
    old, new = (
        with_alleles(part.mask(part * 0 + part.mean() > 1, 2 - part), **alleles)
        for part in (frame[:100], frame[100:])
    )
    with pytest.raises(InputError, match="whichever allele is rarer"):
        trained(old).predict(new)
    assert len(trained(old).predict(old)) == 100


def test_numbered_alleles_are_still_lined_up():
    model = trained(with_alleles(OLD, counted="1", other="2"))
    turned = model.predict(with_alleles(2 - NEW, counted="2", other="1"), coding="same")
    assert_frame_equal(turned, model.predict(NEW, coding="same"))


@pytest.mark.parametrize("alleles", [{}, {"counted": "G", "other": "A"}])
def test_a_marker_without_alleles_among_named_ones_is_absent(alleles):
    model, gap = trained(with_alleles(OLD, **alleles)), np.arange(200) < 20
    raw = with_alleles(NEW * ~gap, counted=np.where(gap, "", "G"))
    assert_frame_equal(
        model.predict(raw, coding="same"), model.predict(NEW.loc[:, ~gap], coding="same")
    )
    with pytest.raises(InputError, match=r"name no allele.*95%\. Give .* such as VCF"):
        model.predict(raw, coding="same", min_overlap=0.95)


@pytest.mark.parametrize("ploidy", [2, 4])
def test_under_another_ref_a_third_allele_is_not_counted(ploidy):
    site = {"chromosome": "3", "position": 70}
    ours = marker_table(["s"], counted="C", other="T", **site).assign(mean=1, variance=1)
    theirs = marker_table("xyz", counted=["A", "T", "G"], other="C", **site)
    copies = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 1], [0, 2, 0], [np.nan] * 3]) * ploidy / 2
    candidates = Genotypes.from_dosages("abcde", theirs, copies, ploidy=ploidy)
    aligned = match_markers(ours, theirs).aligned(candidates)
    assert_allclose(aligned.dosages()[:, 0], ploidy - copies.sum(axis=1))


class TestTetraploids:
    @pytest.mark.parametrize(("name", "options"), [("gblup", {}), ("bayes-b", {"iterations": 40})])
    def test_a_saved_model_remembers_the_ploidy(self, tmp_path, name, options):
        model = trained(TETRAPLOIDS[:40], name, options, ploidy=4)
        model.save(tmp_path / "m.sowcast")
        again = sowcast.load_model(tmp_path / "m.sowcast")
        assert_frame_equal(again.predict(TETRAPLOIDS[40:]), model.predict(TETRAPLOIDS[40:]))
        assert_allclose(again.tables["marker_effects"]["frequency"], TETRAPLOIDS[:40].mean() / 4)

    def test_swaps_are_corrected_or_refused(self):
        model = trained(with_alleles(TETRAPLOIDS[:40], 4, counted="G", other="A"))
        right, swapped = model.predict(TETRAPLOIDS[40:]), 4 - TETRAPLOIDS[40:]
        assert_frame_equal(model.predict(with_alleles(swapped, 4, counted="A", other="G")), right)
        with pytest.raises(InputError, match="seems to count the other allele"):
            model.predict(swapped)
        assert_frame_equal(model.predict(swapped, coding="opposite"), right)

    def test_another_ploidy_is_refused(self):
        model = trained(TETRAPLOIDS, ploidy=4)
        for candidates, how, message in [
            (NEW, {}, "as if of diploids"),
            (with_alleles(NEW), {}, "ploidy 2, but the model or --ploidy says 4"),
            (TETRAPLOIDS, {"ploidy": 6}, "--ploidy is 6"),
        ]:
            with pytest.raises(InputError, match=message):
                model.predict(candidates, **how)
        with pytest.raises(InputError, match="The model is of lines of ploidy 2"):
            trained(OLD).predict(TETRAPLOIDS)

    @pytest.mark.parametrize("ploidy", [4, 6])
    def test_a_model_of_weather_takes_polyploids(self, ploidy):
        trial = Trial(lines=30, markers=20)
        lines, markers = trial.genotypes().lines, NAMES[:20]
        dosages = np.random.default_rng(0).binomial(ploidy, 0.4, (len(lines), 20))
        genotypes = Genotypes.from_dosages(lines, markers, dosages, ploidy=ploidy)
        data = sowcast.load(genotypes, trial.phenotypes(), environments=trial.sites())
        model = sowcast.fit(data, "yield", "reaction-norm", workers=1)
        assert np.isfinite(model.predict(genotypes)["gebv"]).all()
        assert_allclose(genotypes.unlike_pairs().dosages(), dosages * (ploidy - dosages))

    def test_gene_diversity(self):
        p = TETRAPLOIDS[:9].mean() / 4
        genotypes = with_alleles(TETRAPLOIDS, 4)
        rows = genotypes.rows(TETRAPLOIDS.index[:9].to_numpy())
        found = Coancestry(Relationship.additive(genotypes)).gene_diversity(rows)
        assert found == pytest.approx((2 * p * (1 - p)).mean())
