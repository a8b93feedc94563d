"""Checks that two tools gave the same rows, as files or as tables."""

import contextlib
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

CHUNK = 1 << 18


def check_same_rows(ours, theirs, *, ordered, rounded):
    """Raise AssertionError unless the rows agree. With `ordered`, so must the order of the keys."""
    if isinstance(ours, Path) and same_bytes(files_in(ours), files_in(theirs)):
        return
    ours, theirs = frame_of(ours), frame_of(theirs)
    assert ours.shape == theirs.shape, f"{ours.shape} cells against {theirs.shape}"
    ours, theirs = map(pl.DataFrame, zip(*map(comparable, ours, theirs), strict=True))
    tolerance = 1e-5 if rounded else 1e-11
    with contextlib.suppress(AssertionError):
        return assert_frame_equal(ours, theirs, rel_tol=tolerance)
    assert not ordered or ours[:, 0].equals(theirs[:, 0]), "the keys differ, or their order"
    return assert_frame_equal(ours, theirs, rel_tol=tolerance, check_row_order=False)


def comparable(ours, theirs):
    """Two columns in one type, so that 12, 12.0 and "12" are equal."""
    types = ours.dtype, theirs.dtype
    fractions = any(kind.is_float() or kind.is_decimal() for kind in types)
    if not any(kind.is_temporal() for kind in types):
        for kind in [pl.Float64] if fractions else [pl.Int64, pl.Float64]:
            with contextlib.suppress(pl.exceptions.InvalidOperationError):
                ours.head(10).cast(kind)  # Most text fails here, at no cost.
                ours, theirs = ours.cast(kind), theirs.cast(kind).alias(ours.name)
                # ClickHouse gives NaN for the deviation of one value.
                return (ours, theirs.fill_nan(None)) if fractions else (ours, theirs)
    return ours.cast(pl.String), theirs.cast(pl.String).alias(ours.name)


def files_in(output):
    """A file, or all the visible files below a folder that are not empty."""
    files = sorted(output.rglob("[!._]*")) if output.is_dir() else [output]
    return [file for file in files if file.is_file() and file.stat().st_size]


def same_bytes(ours, theirs):
    return len(ours) == len(theirs) and all(map(same_file, ours, theirs))


def same_file(ours, theirs):
    with open(ours, "rb") as one, open(theirs, "rb") as other:
        while (chunk := one.read(CHUNK)) == other.read(CHUNK):
            if not chunk:
                return True
    return False


def frame_of(rows):
    if not isinstance(rows, Path):
        return pl.DataFrame(rows, orient="row" if isinstance(rows, list) else None)
    files = files_in(rows)
    with open(files[0], "rb") as file:
        start = file.read(4096)
    if start.startswith(b"PAR1"):
        return pl.read_parquet(files)
    if b"\t" not in start:  # A report for a spreadsheet.
        return pl.scan_csv(files, infer_schema=False).collect()
    options = {"separator": "\t", "quote_char": None, "infer_schema": False, "glob": False}
    return pl.scan_csv(files, has_header=False, **options).collect()
