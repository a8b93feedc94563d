"""Our NamedTuple behaves as the standard one does."""

import pickle
import typing

import pytest

from fastmr import tuples


class Ours(tuples.NamedTuple):
    index: int
    name: str = "tea"
    size: int = 3


class Standard(typing.NamedTuple):
    index: int
    name: str = "tea"
    size: int = 3


@pytest.mark.parametrize(
    "use",
    [
        lambda made: (made(1), made(1, size=2), made(size=1, index=2), made._make([1, "a", 2])),
        lambda made: (made(7).index, made(7).name, made._fields, made._field_defaults),
        lambda made: (made(1)._replace(size=9).size, made(1)._asdict(), hash(made(1))),
        lambda made: repr(pickle.loads(pickle.dumps(made(1, "é")))).removeprefix(made.__name__),
    ],
)
def test_it_gives_what_the_standard_one_gives(use):
    assert use(Ours) == use(Standard)


@pytest.mark.parametrize(
    ("values", "named"), [((), {}), ((1, 2, 3, 4), {}), ((1,), {"index": 2}), ((1,), {"other": 2})]
)
def test_wrong_fields_are_refused(values, named):
    with pytest.raises(TypeError):
        Ours(*values, **named)


def test_it_cannot_be_changed():
    with pytest.raises(TypeError, match="no field other"):
        Ours(1)._replace(other=2)
    for name in ("size", "other"):
        with pytest.raises(AttributeError):
            setattr(Ours(1), name, 2)
