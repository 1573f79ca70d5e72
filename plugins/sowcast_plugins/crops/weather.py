"""What follows from the weather and the calendar, whatever the crop."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from sowcast.interfaces import Environment, Floats, InputError, season_weather


def weather_to_a_stage(
    environment: Environment, variables: Sequence[str], suffices: Callable[[pd.DataFrame], bool]
) -> pd.DataFrame:
    """The season's weather for an early stage, such as flowering, which needs no later days.

    As `season_weather`, but the weather may break off once it ``suffices``.
    """
    try:
        return season_weather(environment, variables, suffices)
    except InputError:
        weather, sown = environment.weather, environment.sowing_date
        if weather is None or sown is None:
            raise
        year = weather.reindex(index=pd.date_range(sown, periods=365), columns=list(variables))
        unbroken = year.iloc[: np.append(year.isna().to_numpy().any(axis=1), True).argmax()]
        if not (len(unbroken) and suffices(unbroken)):
            raise
        return unbroken


def pressure_range(tmin: Floats, tmax: Floats) -> Floats:
    """How much more vapour the air holds at the day's warmest than at its coldest, in kPa."""
    return _vapour_pressure(tmax) - _vapour_pressure(tmin)


def _vapour_pressure(temperature: Floats) -> Floats:
    """Of saturated air, in kPa."""
    return 0.6108 * np.exp(17.27 * temperature / (temperature + 237.3))
