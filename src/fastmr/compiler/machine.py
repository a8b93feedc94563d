"""From LLVM's text form to machine code."""

from __future__ import annotations

import re
import threading
from functools import lru_cache

import llvmlite.binding as llvm

from fastmr.compiler.helpers import helper, is_helper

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

_compiling = threading.Lock()
_context = llvm.create_context()  # Numba may be using the global one.


class MachineCode:
    """The code stays in memory for as long as this object does."""

    def __init__(self, text: str) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target = llvm.Target.from_default_triple().create_target_machine(
            llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=1, jit=True
        )
        for name in filter(is_helper, re.findall(r"^declare \S+ @(\w+)", text, re.MULTILINE)):
            llvm.add_symbol(f"fastmr.{name}", helper(name).address)
            text = re.sub(rf"@{name}\b(?!\.)", f"@fastmr.{name}", text)
        module = llvm.parse_assembly(text, _context)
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


_cached = lru_cache(maxsize=64)(MachineCode)


def machine_code(text: str) -> MachineCode:
    with _compiling:
        return _cached(text)
