"""Making an object file's code ready to run, in a process that has not loaded LLVM.

It knows only what LLVM writes for x86-64 in its large code model: a read-only ELF file in which
every reference is a whole address.
"""

from __future__ import annotations

import mmap
import struct

from fastmr._compiled import address_of, make_executable, symbol_address
from fastmr.compiler.helpers import helper, is_helper
from fastmr.tuples import NamedTuple

_HEADER = struct.Struct("<18xH20xQ12xH")  # The machine, and the sections' offset and count.
_SECTION = struct.Struct("<4xIQ8xQQII16x")
_SYMBOL = struct.Struct("<I2xHQ8x")  # Its name, its section and its offset there.
_RELOCATION = struct.Struct("<QIIq")  # Its offset, its type, its symbol, and what to add.
_X86_64, _WHOLE_ADDRESS = 62, 1
_SYMBOLS, _RELOCATIONS = 2, 4  # Types of section.
_WRITABLE, _LOADED = 1, 2  # Flags of a section.


class CannotLink(Exception):
    pass


class _Section(NamedTuple):
    type: int
    flags: int
    offset: int
    size: int
    link: int  # The section of its names, or of its symbols.
    target: int  # The section that its relocations apply to.


class LinkedCode:
    """The code stays in memory for as long as this object does."""

    def __init__(self, elf: bytes) -> None:
        machine, offset, count = _HEADER.unpack_from(elf)
        rows = _SECTION.iter_unpack(elf[offset : offset + count * _SECTION.size])
        sections = [_Section(*row) for row in rows]
        if machine != _X86_64 or any(section.flags & _WRITABLE for section in sections):
            raise CannotLink
        # Each section is aligned within the file, so the file can be used as it lies.
        self._memory = memory = mmap.mmap(-1, len(elf), mmap.MAP_PRIVATE)
        memory.write(elf)
        base = address_of(memory)

        def content(section: _Section) -> bytes:
            return elf[section.offset : section.offset + section.size]

        [table] = [section for section in sections if section.type == _SYMBOLS]
        names, symbols = content(sections[table.link]), list[tuple[str, int]]()
        for start, number, place in _SYMBOL.iter_unpack(content(table)):
            name = names[start : names.index(0, start)].decode()
            is_here = 0 < number < count
            symbols.append((name, base + sections[number].offset + place if is_here else 0))
        for section in sections:
            if section.type == _RELOCATIONS and sections[section.target].flags & _LOADED:
                for place, type, symbol, addend in _RELOCATION.iter_unpack(content(section)):
                    if type != _WHOLE_ADDRESS:
                        raise CannotLink
                    name, address = symbols[symbol]
                    place += sections[section.target].offset
                    struct.pack_into("<Q", memory, place, (address or _outside(name)) + addend)
        if not make_executable(base, len(elf)):
            raise CannotLink
        self.address: int = dict(symbols)["entry"]


def _outside(name: str) -> int:
    """The address of a helper, or of a function of the C library, such as memcpy."""
    address = helper(name).address if is_helper(name) else symbol_address(name)
    if not address:
        raise CannotLink
    return address
