import datetime as dt

import numpy as np
import pandas as pd
import pytest

from sowcast import InputError, read_environments, read_weather
from sowcast.interfaces import season_weather

DAYS = pd.date_range("2019-06-01", periods=40)
SOWN = {"environment": ["E"], "sowing_date": "2019-06-11", "max_season_days": 20}


def weather(**columns):
    return pd.DataFrame({"tmin": 8.0, "tmax": 21.0} | columns, DAYS)


def environment(days=None, options=None, **columns):
    return read_environments(pd.DataFrame(SOWN | columns), days, options)["E"]


@pytest.mark.parametrize(
    ("header", "value", "name", "expected"),
    [
        ("Rain (in/day)", 2, "rain", 50.8),
        ('precip (")', 2, "rain", 50.8),
        ("rain_in", 2, "rain", 50.8),
        ("Total rainfall, cm", 2, "rain", 20),
        ("daily_rain", 2, "rain", 2),
        ("pr [kg m-2 d-1]", 2, "rain", 2),
        ("ppt (m)", 0.02, "rain", 20),
        ("srad (kWh/m²/d)", 2, "srad", 7.2),
        ("Radiation (kJ m⁻² day⁻¹)", 9000, "srad", 9),
        ("rad_J_cm2", 1500, "srad", 15),
        ("srad (langleys per day)", 500, "srad", 20.92),
        ("srad (W/m2 over 24 h)", 250, "srad", 21.6),
        ("Minimum temperature (K)", 280.15, "tmin", 7),
        ("tmax_degF", 77, "tmax", 25),
        ("tmax (degrees Celsius)", 25, "tmax", 25),
    ],
)
def test_a_unit_of_weather_is_converted(header, value, name, expected):
    days = read_weather(pd.DataFrame({header: value}, DAYS))[""]
    np.testing.assert_allclose(days[name], expected)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"radiation (h)": 7}, r"'radiation \(h\)' is in a unit.*MJ/m2, kWh/m2"),
        ({"srad (W/m2)": 40}, "cannot convert.*W/m2 over 24 h"),
        ({"rain (mm/h)": 1}, "cannot convert"),
        ({"rain_gauge2": 1}, r"'rain_gauge2' may be meant for it.*'rain \(mm\)'"),
        ({"precipitaton": 1}, "may be meant"),
        ({"rain_in": 1, "rain_mm": 25.4}, "could be the column"),
    ],
)
def test_what_cannot_be_converted_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        read_weather(weather(**columns))


@pytest.mark.parametrize(("bare", "unit", "expected"), [("rain", "in", 1270), ("tmin", "°F", 10)])
def test_beside_fahrenheit_a_unit_must_be_stated(bare, unit, expected):
    days = pd.DataFrame({"tmax (F)": 70, bare: 50}, DAYS)
    with pytest.raises(InputError, match=rf"Call it '{bare} \({unit}\)'"):
        read_weather(days)
    days = read_weather(days.rename(columns={bare: f"{bare} ({unit})"}))[""]
    np.testing.assert_allclose(days[bare], expected)


def test_radiation_that_could_be_in_either_unit_must_state_one():
    with pytest.raises(InputError, match=r"6\.5 at most.*'srad \(kWh/m2\)' or 'srad \(MJ/m2\)'"):
        environment(weather(Radiation=6.5))
    for header, expected in ("srad (kWh/m2)", 23.4), ("srad (MJ/m2)", 6.5):
        np.testing.assert_allclose(environment(weather(**{header: 6.5})).weather["srad"], expected)
    sites = pd.concat([weather(srad=20, environment="E"), weather(srad=5, environment="F")])
    assert environment(sites).weather["srad"].eq(20).all()
    with pytest.raises(InputError, match=r"\(F\): srad is 5 at most"):
        read_weather(sites)


def test_two_spellings_of_a_site_are_one_series_of_weather():
    days = weather(environment=["Ames 2019"] * 25 + ["AMES_2019"] * 15)
    assert [len(its) for its in read_weather(days).values()] == [40]
    sown = pd.DataFrame(SOWN | {"environment": ["ames-2019"]})
    assert read_environments(sown, days)["ames-2019"].weather.index.equals(DAYS)


def test_a_header_may_state_the_order_of_a_date():
    for order, month in ("dd/mm/yyyy", 2), ("M/d/yy", 1):
        days = read_weather(pd.DataFrame({f"date ({order})": ["1/2/2019"], "tmin": 1}))[""]
        assert days.index[0].month == month


def test_a_model_gets_the_columns_that_it_asks_for():
    place = environment(weather(**{"VPD (kPa)": 1.5, "note": "dry"}))
    assert season_weather(place, ["tmax", "vpd"]).to_numpy().tolist() == [[21, 1.5]] * 20
    assert list(season_weather(place, ["vpd (kPa)"])) == ["vpd (kPa)"]
    for lacking in "srad", "vpd (hPa)":
        with pytest.raises(InputError, match=r"which the model needs, among tmin, tmax, VPD"):
            season_weather(place, [lacking])


def test_the_advice_on_a_gap_fills_it():
    days = weather(tmin=np.arange(40) / 2).drop(DAYS[15])
    with pytest.raises(InputError, match=r"2019-06-16.*reader\.fill_gaps"):
        season_weather(environment(days), ["tmin"])
    filled = season_weather(environment(days, {"reader.fill_gaps": 1}), ["tmin"])
    assert filled["tmin"].tolist() == (np.arange(10, 30) / 2).tolist()


@pytest.mark.parametrize(
    ("header", "value", "field", "expected"),
    [
        ("IRRIGATION", "Y", "irrigated", True),
        ("Plant density (plants/ha)", 65_000, "plants_per_m2", 6.5),
        ("plants_per_ha", 65_000, "plants_per_m2", 6.5),
        ("soil_water_mm (cm)", 12, "soil_water_mm", 120),
        ("soil_water_in", 5, "soil_water_mm", 127),
        ("initial_water (%)", 1, "initial_water", 0.01),
        ("Latitude (°S)", 27.5, "latitude", -27.5),
        ("lat (decimal degrees)", 27.5, "latitude", 27.5),
        ("lon (deg W)", 93, "longitude", -93),
        ("harvest_date (dd/mm/yyyy)", "1/9/2019", "harvest_date", dt.date(2019, 9, 1)),
    ],
)
def test_a_unit_of_an_environment_is_converted(header, value, field, expected):
    assert getattr(environment(**{header: value}), field) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("header", "value", "message"),
    [
        ("latitude (rad)", 0.7, "cannot convert"),
        ("longitude (W)", -93, "a sign, and its header a direction"),
        ("irrigation_mm", 120, "no column 'irrigated', but 'irrigation_mm'"),
        ("treatment", "Irrigated", "no column 'irrigated', but 'treatment'"),
        ("PAWC", 150, "no column 'soil_water_mm'"),
        ("harvested", "2019-09-20", "no column 'harvest_date'"),
    ],
)
def test_a_column_that_nearly_names_a_field_is_not_passed_over(header, value, message):
    with pytest.raises(InputError, match=message):
        environment(**{header: value})


def test_columns_that_no_crop_model_could_use_are_free():
    assert environment(harvester="Ann", harvest_area=7.5).harvest_date is None
    table = pd.DataFrame({"environment": ["E"], "irrigation": "drip"})
    assert read_environments(table)["E"].columns == {"irrigation": "drip"}


@pytest.mark.parametrize("bad", [{"tmax": 99}, {"tmin": 30}, {"rain": -4}, {"rain": "T"}])
def test_a_bad_day_stops_only_a_season_that_holds_it(bad):
    def spoilt(day):
        days = weather(rain=1).astype(object)
        days.loc[DAYS[day], list(bad)] = list(bad.values())
        return days

    clean = season_weather(environment(weather(rain=1)), ["tmin", "tmax", "rain"])
    for day in 9, 30:
        place = environment(spoilt(day))
        assert season_weather(place, list(clean)).equals(clean)
        assert place.weather.loc[DAYS[day], list(bad)].isna().all()
    for day in 10, 29:
        with pytest.raises(InputError, match=f"row {day}: {next(iter(bad))}"):
            environment(spoilt(day))


def test_a_day_may_stand_twice_outside_the_season():
    assert len(environment(pd.concat([weather(), weather(tmin=1)[:2]])).weather) == 38


def test_days_outside_the_season_still_show_a_wrong_unit():
    with pytest.raises(InputError, match="too hot for °C"):
        environment(weather(tmax=[75] * 10 + [55] * 30))


def test_a_sites_weather_serves_its_trials():
    days = pd.concat([weather(Site="Ames"), weather(Site="St. Paul", tmin=3)])
    table = pd.DataFrame({"location": ["ames", "St Paul", "St Paul"], "year": [2019, 2019, 2020]})
    places = read_environments(table, days)
    assert {name: its.weather["tmin"].iloc[0] for name, its in places.items()} == {
        "ames_2019": 8,
        "St Paul_2019": 3,
        "St Paul_2020": 3,
    }
    assert environment(weather(site="station 7")).weather is not None
