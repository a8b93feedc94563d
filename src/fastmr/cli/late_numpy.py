"""Keeping pyarrow from importing NumPy, in a command that runs none of the user's code.

pyarrow works without NumPy, but imports it if it can, which doubles the time that it takes to load.
"""

import sys


class _NotForArrow:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        arrow = sys.modules.get("pyarrow")
        if name == "numpy" and arrow and not hasattr(arrow, "Table"):  # It is still loading.
            raise ModuleNotFoundError(name=name)


def hide() -> None:
    sys.meta_path.insert(0, _NotForArrow())
