"""The process of the installed command, and of `python -m fastmr`: how it starts and ends."""

import gc
import os
import sys

_COMPILING_ONCE = ("run", "streaming", "mrjob")
_LARGE_INPUT = 2 << 20


def program() -> int:
    gc.disable()  # The imports make many objects and no garbage. `main` turns it on again.
    known = set(sys.modules)
    from fastmr.cli import WITHOUT_USERS_CODE, main

    name = sys.argv[1] if sys.argv[1:] else ""
    if name not in WITHOUT_USERS_CODE:
        return _with_users_code(name, known)
    status = main()
    if not (status or "atexit" in sys.modules or sys.gettrace() or sys.getprofile()):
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
        status = main()
    ending.has_succeeded = status == 0
    return status


def _is_likely_to_compile(words: list[str]) -> bool:
    """A guess that is made before the words are parsed, since LLVM needs a long head start."""
    sizes = (os.path.getsize(word) for word in words if os.path.isfile(word))
    return "--no-compile" not in words and max(sizes, default=0) > _LARGE_INPUT


if __name__ == "__main__":
    sys.exit(program())
