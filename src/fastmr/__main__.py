"""The process of the installed command, and of `python -m fastmr`: how it starts and ends."""

import gc
import os
import sys

_COMPILING_ONCE = ("run", "streaming", "mrjob")
_LARGE_INPUT = 2 << 20
_YOUNG_OBJECTS = 80_000  # Between searches for cycles, so that importing the compiler needs none.


def program() -> int:
    gc.disable()  # The imports make many objects and no garbage.
    known = set(sys.modules)
    from fastmr.cli import WITHOUT_USERS_CODE, main

    name = sys.argv[1] if sys.argv[1:] else ""
    if name not in WITHOUT_USERS_CODE:
        return _with_users_code(name, known)
    _import_command(name)
    status = main()
    is_watched = "atexit" in sys.modules or sys.gettrace() or sys.getprofile()
    if status == 0 and _is_whole_program() and not is_watched:
        sys.stderr.flush()
        os._exit(0)  # All is written and closed, and freeing each module takes milliseconds.
    gc.freeze()
    return status


def _with_users_code(name: str, known: set[str]) -> int:
    from contextlib import ExitStack

    from fastmr.cli import main
    from fastmr.cli.ending import Ending

    ending = Ending(known)
    with ExitStack() as stack:
        # A process for LLVM takes a little more memory than LLVM does in this one.
        if name in _COMPILING_ONCE and not any(word.startswith("--mem") for word in sys.argv):
            from fastmr.compiler import llvm_process

            stack.enter_context(llvm_process.allowed())
            ending.last = llvm_process.reap
            if _is_likely_to_compile(sys.argv[2:]):
                llvm_process.start()
        _import_command(name)
        ending.watch()
        status = main()
    if status == 0:
        ending.may_hurry = _is_whole_program
    return status


def _import_command(name: str) -> None:
    """What it imports is spared every search for cycles."""
    from importlib import import_module

    from fastmr.cli import COMMANDS

    if name in COMMANDS:
        import_module(f"fastmr.cli.{name}")
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    gc.enable()


def _is_whole_program() -> bool:
    """Not if a script has run this module through `runpy`, and has more to do afterwards."""
    return getattr(sys.modules["__main__"], "program", None) is program


def _is_likely_to_compile(words: list[str]) -> bool:
    """A guess that is made before the words are parsed, since LLVM needs a long head start."""
    sizes = (os.path.getsize(word) for word in words if os.path.isfile(word))
    return "--no-compile" not in words and max(sizes, default=0) > _LARGE_INPUT


if __name__ == "__main__":
    sys.exit(program())
