import numpy as np
import pytest

from sowcast.testing import contract
from tests.testing.example import example_components

COMPONENTS = {component.name: component for component in example_components()}
SMALLER = {"elliptical": {"chains": 1000}, "forest": {"trees": 20}}

test_contracts = contract(*(its(**SMALLER.get(name, {})) for name, its in COMPONENTS.items()))


@pytest.mark.parametrize(("first", "pool", "later"), [(1, [1], [[0], [3]]), (2, [0, 1], [[3]])])
def test_ageing_trains_on_the_first_years(first, pool, later):
    years = np.array(["10", "9", "", "11"], object)
    folds = list(COMPONENTS["ageing"](first=first).split(None, years, None))
    assert [fold.predict.tolist() for fold in folds] == later
    assert all(fold.training.tolist() == pool for fold in folds)
