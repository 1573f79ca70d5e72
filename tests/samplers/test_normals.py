"""The table of normals against its plain twin, and against the normal law."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sowcast_plugins.samplers.normals import Normals
from tests.native.twins import box_muller

WORD = 2**32
TURNS = [(10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20)]
words = st.integers(0, WORD - 1)


def plain_threefry(key, counter):
    key = [*key, 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3]]
    x = [(word + part) % WORD for word, part in zip(counter, key, strict=False)]
    for turn in range(20):
        for left, bits in zip((0, 2), TURNS[turn % 8], strict=True):
            x[left] = (x[left] + x[left + 1]) % WORD
            x[left + 1] = (x[left + 1] << bits | x[left + 1] >> 32 - bits) % WORD ^ x[left]
        x[1], x[3] = x[3], x[1]
        if turn % 4 == 3:
            count = turn // 4 + 1
            x = [(x[i] + key[(count + i) % 5] + count * (i == 3)) % WORD for i in range(4)]
    return x


def plain_normal(key, row, column):
    return box_muller(*plain_threefry(key, [column, row // 4, 0, 0])[row & 2 :][:2])[row & 1]


def test_the_twin_gives_the_published_answer():
    assert plain_threefry([0] * 4, [0] * 4) == [0x9C6CA96A, 0xE17EAE66, 0xFC10ECD4, 0x5256A7D8]


@given(
    key=st.lists(words, min_size=4, max_size=4),
    first=st.integers(0, 1000),
    rows=st.integers(0, 6),
    columns=st.lists(words, max_size=35),
)
def test_the_kernel_equals_its_twin(vector_path, key, first, rows, columns):
    found = Normals(np.uint32(key)).at(first, first + rows, np.array(columns, np.uint32))
    expected = [plain_normal(key, first + row, c) for row in range(rows) for c in columns]
    assert found.ravel() == pytest.approx(expected, abs=2e-5)


def test_rows_are_independent_standard_normals():
    table = Normals.draw(np.random.default_rng(0)).at(0, 8, np.arange(100_000, dtype=np.uint32))
    assert stats.kstest(table.ravel(), "norm").pvalue > 1e-3
    assert np.corrcoef(np.vstack([table, table**2])) == pytest.approx(np.eye(16), abs=0.02)
