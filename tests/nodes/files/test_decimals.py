import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes.files.tables.decimals import read_decimals


@settings(deadline=None, max_examples=1000)
@given(st.text("0123456789 +-.eEnNaé", max_size=8) | st.floats().map(repr))
def test_a_cell_is_read_as_python_reads_it_or_is_left_alone(cell):
    numbers, plain = read_decimals(f"1,{cell},2\n3,{cell},4", 2, 3, ",")
    assert numbers[:, [0, 2]].tolist() == [[1, 2], [3, 4]] and plain[[0, 2]].all()
    if plain[1]:
        np.testing.assert_allclose(numbers[:, 1], float(cell.strip() or "nan"), rtol=4e-16)


@pytest.mark.parametrize(
    "cell", ["0.1", "-1234.567", "+5", ".5", "7.", " 2 ", "1.5E-05", "NaN", ""]
)
def test_the_usual_forms_are_read_exactly_with_either_decimal_mark(cell):
    for text, by in ((f"{cell},1\n", ","), (f"{cell.replace('.', ',')};1\n", ";")):
        numbers, plain = read_decimals(text, 1, 2, by)
        assert plain.all()
        np.testing.assert_array_equal(numbers, [[float(cell or "nan"), 1]])
