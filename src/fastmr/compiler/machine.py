"""From LLVM's text form to machine code."""

from __future__ import annotations

import re
import threading
from functools import cache, lru_cache

from fastmr.compiler.helpers import helper, is_helper
from fastmr.compiler.loading import deferring

with deferring("inspect", "tempfile", "zipfile"):  # They come with importlib.resources.
    import llvmlite.binding as llvm

# LLVM's own pipelines take three times as long as these, and their code is no faster.
_PASSES = (
    "always_inliner",
    "sroa",
    "simplify_cfg",
    "instruction_combine",
    "jump_threading",
    "aggressive_dce",
    "simplify_cfg",
)
_GLOBAL_NAME = re.compile(r"@([\w.]+)")

_compiling = threading.Lock()
_context = llvm.create_context()  # Numba may be using the global one.


class MachineCode:
    """The code stays in memory for as long as this object does.

    Code that `is_brief` is made in half the time, and runs at about half the speed.
    """

    def __init__(self, text: str, is_brief: bool) -> None:
        family, cpu, features = _host()
        target = family.create_target_machine(cpu, features, opt=0 if is_brief else 1, jit=True)
        module = llvm.parse_assembly(_GLOBAL_NAME.sub(lambda m: _symbol(m[1]), text), _context)
        module.triple, module.data_layout = target.triple, str(target.target_data)
        module.verify()
        passes = llvm.create_new_module_pass_manager()
        for name in _PASSES:
            getattr(passes, f"add_{name}_pass")()
        builder = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(1))
        passes.run(module, builder)
        self._engine = llvm.create_mcjit_compiler(module, target)
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address("entry")


@cache
def _host() -> tuple[llvm.Target, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.Target.from_default_triple(), llvm.get_host_cpu_name(), features


@cache
def _symbol(name: str) -> str:
    """LLVM has one table of symbols for the whole process, so the helpers' names get a prefix."""
    if not is_helper(name):
        return f"@{name}"
    llvm.add_symbol(f"fastmr.{name}", helper(name).address)
    return f"@fastmr.{name}"


_cached = lru_cache(maxsize=64)(MachineCode)


def machine_code(text: str, is_brief: bool) -> MachineCode:
    with _compiling:
        return _cached(text, is_brief)
