"""A NamedTuple whose classes are quick to define.

The standard one compiles a constructor for each class, and each of its annotations. A job defines
some seventy such classes as it starts, which took a sixth of a small job's whole time. Type
checkers see the standard one.
"""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

__all__ = ["NamedTuple"]

_MOST_FIELDS = 24
_WORTH_COMPILING = 100  # Once a class has made so many, it takes the standard constructor.
# A named tuple's fields read their position in any tuple, and faster than a property does.
_Widest: Any = namedtuple("_Widest", [f"at_{i}" for i in range(_MOST_FIELDS)])  # type: ignore[misc]


class _Fielded(type):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        made: Any = super().__new__(cls, name, bases, {**namespace, "__slots__": ()})
        if fields := tuple(made.__annotations__):
            made._fields = made.__match_args__ = fields  # type: ignore[misc]
            made._field_defaults = {name: namespace[name] for name in fields if name in namespace}
            made._made = [0]  # A list, since setting a class attribute would clear its caches.
            for position, field in enumerate(fields):
                setattr(made, field, getattr(_Widest, f"at_{position}"))
        return made


class _NamedTuple(tuple[Any, ...], metaclass=_Fielded):
    if TYPE_CHECKING:
        _fields: tuple[str, ...]
        _field_defaults: dict[str, Any]
        _made: list[int]

    def __new__(cls, /, *values: Any, **named: Any) -> Any:
        fields = cls._fields
        cls._made[0] += 1
        if cls._made[0] == _WORTH_COMPILING:
            name, given = cls.__name__.strip("_"), cls._field_defaults.values()
            standard = namedtuple(name, fields, defaults=given)  # type: ignore[misc]
            cls.__new__ = standard.__new__  # type: ignore[method-assign]
        if named or len(values) != len(fields):
            rest, defaults = fields[len(values) :], cls._field_defaults
            try:
                values += tuple([named.pop(f) if f in named else defaults[f] for f in rest])
            except KeyError as missing:
                raise TypeError(f"{cls.__name__} needs the field {missing}") from None
            if named or len(values) > len(fields):
                raise TypeError(f"{cls.__name__} takes only {', '.join(fields)}, and each once")
        return tuple.__new__(cls, values)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{field}={value!r}" for field, value in self._asdict().items())
        return f"{type(self).__name__}({fields})"

    @classmethod
    def _make(cls, values: Iterable[Any]) -> Any:
        return cls(*values)

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, /, **changes: Any) -> Any:
        changed = tuple.__new__(type(self), map(changes.pop, self._fields, self))
        if changes:
            raise TypeError(f"{type(self).__name__} has no field {', '.join(changes)}")
        return changed

    __replace__ = _replace


if TYPE_CHECKING:
    from typing import NamedTuple
else:
    NamedTuple = _NamedTuple
