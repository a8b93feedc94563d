from fastmr._core import Buffer, Column

def cut_lines(block: bytes | Buffer, separator: bytes, key_fields: int) -> tuple[Column, Column]:
    """Cut each line into a key, up to separator number `key_fields`, and the value after it.

    Lines end at LF, CRLF or CR. A line with too few separators is all key, as is every line when
    `key_fields` is 0. A Buffer is not copied, and so must not be changed afterwards.
    """

def lines_as_read(lines: Column) -> Buffer | None:
    """The values, each with an LF after it. None unless they already lie so, as in a text file."""

def grouped_lines(keys: Column, bounds: Column, values: Column, separator: bytes) -> Buffer | None:
    """A line for each value, which starts with its key. Key `i` has the rows from `bounds[i]` on.

    None unless both are text with nothing missing, and the separator is one byte.
    """
