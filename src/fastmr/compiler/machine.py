"""From LLVM's text form to machine code. Only one thread at a time may use this."""

from __future__ import annotations

import re
from functools import cache

from fastmr.compiler.deferred import deferring

# All but the last come with importlib.resources.
with deferring("inspect", "ipaddress", "tempfile", "zipfile", "platform"):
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

_context = llvm.create_context()  # Numba may be using the global one.


class MachineCode:
    """The code stays in memory for as long as this object does."""

    def __init__(self, text: str, is_brief: bool) -> None:
        target = _new_target(is_brief)  # The engine takes it over.
        module = _optimised(_GLOBAL_NAME.sub(lambda m: _symbol(m[1]), text), target)
        self._engine = llvm.create_mcjit_compiler(module, target)
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address("entry")


def object_file(text: str, is_brief: bool) -> bytes:
    """The same code, for another process to link."""
    target = _kept_target(is_brief)
    return bytes(target.emit_object(_optimised(text, target)))


def _new_target(is_brief: bool) -> llvm.TargetMachine:
    """Code that `is_brief` is made in half the time, and runs at about half the speed."""
    family, cpu, features = _host()
    return family.create_target_machine(cpu, features, opt=0 if is_brief else 1, jit=True)


_kept_target = cache(_new_target)  # A target's first use takes milliseconds.


def _optimised(text: str, target: llvm.TargetMachine) -> llvm.ModuleRef:
    module = llvm.parse_assembly(text, _context)
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    for name in _PASSES:
        getattr(passes, f"add_{name}_pass")()
    passes.run(module, llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(1)))
    return module


@cache
def _host() -> tuple[llvm.Target, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.Target.from_default_triple(), llvm.get_host_cpu_name(), features


@cache
def _symbol(name: str) -> str:
    """LLVM has one table of symbols for the whole process, so the helpers' names get a prefix."""
    from fastmr.compiler.helpers import helper, is_helper  # An object file needs none.

    if not is_helper(name):
        return f"@{name}"
    llvm.add_symbol(f"fastmr.{name}", helper(name).address)
    return f"@fastmr.{name}"
