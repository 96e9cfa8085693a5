import pytest

from engines.work.ergonomics.lifts.niosh import (
    Hands,
    frequency_multiplier,
    recommended_weight_limit,
)

INCH, POUND = 0.0254, 0.45359


def limit(*hands, travel=0.0, grip="good", rate=0.2, hours=1):
    return recommended_weight_limit(Hands(*hands), travel, grip, rate, hours)


def test_the_example_in_the_applications_manual():
    """It prints 16.3 and 14.5 lb, from rounded tables in inches.

    The formulas in inches give about 2% less. The metric ones, with 25 cm for 10 in and 23 kg for
    51 lb, give about 2% less again.
    """
    ends = [limit(23 * INCH, v * INCH, 0, travel=48 * INCH, grip="fair") / POUND for v in (15, 63)]
    assert ends == pytest.approx([0.98**2 * 16.3, 0.98**2 * 14.5], rel=0.01)


def test_the_ideal_lift_may_weigh_the_load_constant():
    assert limit(0.1, 0.75, 0) == pytest.approx(23)
    assert limit(0.25, 0.75, 90) == pytest.approx(23 * 0.712)


def test_nothing_is_recommended_beyond_the_equations_limits():
    assert limit(0.64, 1, 0) == limit(0.3, 1.76, 0) == limit(0.3, 1, 136) == 0
    assert limit(0.3, 1, 0, travel=1.8) == limit(0.3, 1, 0, rate=15.5) == 0


@pytest.mark.parametrize(
    ("rate", "hours", "low", "high"),
    [
        (0.1, 8, 0.85, 0.85),
        (3.5, 1, 0.86, 0.86),
        (13, 1, 0, 0.34),
        (11, 2, 0, 0.23),
        (9, 3, 0, 0.15),
    ],
)
def test_the_frequency_multiplier(rate, hours, low, high):
    assert [frequency_multiplier(rate, hours, v) for v in (0.5, 1)] == pytest.approx([low, high])
