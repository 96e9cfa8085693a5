import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edge.api.evaluation import evaluate
from engines.errors import InputError
from tests.support.pipeline import work, write_take


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return write_take(tmp_path_factory.mktemp("takes") / "p1.csv", *work(0, 40))


def test_the_scores_are_those_of_the_command_which_needs_no_pytorch_or_pandas(take, capfd):
    script = "import sys; sys.modules.update(torch=None, pandas=None); import edge.__main__"
    command = [sys.executable, "-c", script, "eval", take, "--ignore", "stand", "--json"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    with ThreadPoolExecutor(1) as thread:
        scores = thread.submit(evaluate, str(take), ignore="stand").result()
    assert list(scores.items()) == list(printed.items())
    assert scores.f1_50 == printed["f1_50"] > 0
    assert capfd.readouterr() == ("", "")


def test_the_counts_are_a_table_with_a_row_for_each_action(take, tmp_path):
    t, xyz, actions = work(0, 40)
    other = write_take(tmp_path / "p2.csv", t, xyz, [a.replace("walk", "go") for a in actions])
    scores = evaluate([other])
    table = scores.actions
    assert list(table.index) == list(scores.counts)
    assert table.loc["go", ["found", "count_error"]].tolist() == [0, -100]
    assert table.loc["walk", "found"] > 0 and np.isnan(table.loc["walk", "count_error"])
    assert evaluate([take, other]).recordings == 2


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"model": "nowhere"}, "there is no nowhere/card.json"),
        ({"model": "ddskel"}, "not the card of an action model"),
        ({"model": 3}, "model"),
        ({"delay": "soon"}, "delay"),
        ({"delay": 9}, "not possible"),
        ({"ignore": [1]}, "ignore"),
        ({"rename": "nowhere.csv"}, "nowhere.csv"),
        ({"runtime": "fast"}, "none of auto"),
        ({"up": "w"}, "up='w'"),
        ({"unit": "m"}, "did you mean 'units'"),
    ],
)
def test_a_bad_argument_is_refused_by_name(take, keywords, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(take, **keywords)
