"""mrjob's job API, run by fastmr. Importing this package makes `import mrjob` find it."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

__version__ = "0.7.4"  # The release of mrjob whose API this is.

_PROVIDED = ("compat", "job", "parse", "protocol", "py2", "runner", "step", "util")


class _Aliases:
    """Finds `mrjob.job` and its kin, and loads each as this package's module of that name."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package != "mrjob":
            return None
        if module and module not in _PROVIDED:
            raise ModuleNotFoundError(
                f"fastmr does not provide {name}; of mrjob it has {', '.join(_PROVIDED)}", name=name
            )
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(f"fastmr.compat.{module.__name__}")


if "mrjob" not in sys.modules:
    sys.meta_path.insert(0, _Aliases())
