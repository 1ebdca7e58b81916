from functools import partial

import pytest

from dist_kbp.errors import KbpError
from dist_kbp.pipeline.cluster import connected
from dist_kbp.pipeline.partitions import calls_on_ray


def test_calls_give_their_results_and_a_failed_one_its_own_error():
    with connected():
        assert sorted(calls_on_ray([partial(int, text) for text in "312"])) == [1, 2, 3]
        with pytest.raises(KbpError, match=r"ValueError: invalid literal for int\(\) with base 10: 'x'\)"):
            list(calls_on_ray([partial(int, "x")]))
