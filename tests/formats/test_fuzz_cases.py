"""The first cases of the fuzzer, without the sanitizers, so that it never falls out of step."""

import fuzz


def test_random_and_damaged_input_is_read_rightly_or_refused():
    assert {fuzz.run_case(seed) for seed in range(1000)} == {t.__name__ for t in fuzz.TARGETS}
