import pickle

import pytest

from fastmr.conf import Conf
from fastmr.errors import JobError


def test_the_later_of_an_old_and_a_current_name_wins():
    conf = Conf({"mapreduce.job.reduces": 2}).updated({"mapred.reduce.tasks": 5})
    assert dict(conf) == {"mapreduce.job.reduces": "5"}
    assert conf.updated({"mapreduce.job.reduces": 7})["mapred.reduce.tasks"] == "7"


def test_unknown_names_pass_through_a_pickle():
    assert pickle.loads(pickle.dumps(Conf({"my.rate": 0.5}))).number("my.rate", 1.0) == 0.5


def test_a_flag_is_read_in_any_letter_case():
    conf = Conf({"a": " TRUE ", "b": False})
    assert (conf.flag("a", False), conf.flag("b", True), conf.flag("c", True)) == (
        True,
        False,
        True,
    )


@pytest.mark.parametrize("read", [Conf.integer, Conf.number, Conf.flag])
def test_a_bad_value_is_refused_by_name(read):
    with pytest.raises(JobError, match=r'my\.size must be .*"big"'):
        read(Conf({"my.size": "big"}), "my.size", 0)
