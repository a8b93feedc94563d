"""Settling the meanings of an input's columns, and holding each later file to them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from fastmr._core import Column, Kind
from fastmr.errors import InputError, clipped
from fastmr.formats.csv.dialect import HEAD_BYTES, read_head, read_layout
from fastmr.formats.csv.header import Names
from fastmr.formats.csv.layout import Layout, Sample
from fastmr.formats.csv.meaning import NINES, Meaning, settle
from fastmr.formats.csv.number_style import NumberStyle, evidence_of, number_format
from fastmr.formats.csv.options import CsvOptions
from fastmr.formats.source import ColumnRef
from fastmr.formats.text.blocks import ANYWHERE, TextFile
from fastmr.storage import is_url
from fastmr.storage.files import InputFile
from fastmr.thresholds import THRESHOLDS
from fastmr.tuples import NamedTuple

MISSING_COLUMN_HINT = (
    "; pass --allow-missing-columns (allow_missing_columns=True) if only some files have it"
)

_FILES_ASKED = 64  # For their decimal marks, or a sixteenth as many over a network.
_KEY_BYTES = 4 << 20  # How far to look for a value in a column that the job takes as written.
_CELLS_SAMPLED = 1000


class Marks(NamedTuple):
    """The decimal marks that an input's files show, for each delimiter."""

    shown: Mapping[int, set[str]]
    is_complete: bool  # Whether every file was asked.

    @property
    def has_comma(self) -> bool:
        return any("," in marks for marks in self.shown.values())

    def beside(self, delimiter: int) -> set[str]:
        """A comma in files of another kind is no guide, but it does leave both marks possible."""
        alike = self.shown.get(delimiter, set())
        return alike or ({".", ","} if self.has_comma else set())


class FileSurvey:
    """One file's columns."""

    def __init__(self, file: InputFile, layout: Layout, options: CsvOptions) -> None:
        self.file = file
        self.layout = layout
        self._options = options
        self._meanings: dict[tuple[object, ...], Meaning] = {}

    @cached_property
    def sample(self) -> Sample:
        return self.layout.sample()

    @cached_property
    def decimals(self) -> set[str]:
        """The marks that its columns of numbers show, whether or not the job reads them."""
        marks, words = set(), number_format(NumberStyle(), self._options.na)
        for position in range(len(self.layout.names)):
            cells, _ = words.without_missing(self.sample.column(position))
            shapes = bytes(cells.packed().values).translate(NINES)
            if b".9" in shapes or b",9" in shapes:
                evidence = evidence_of(cells, self._options)
                filled = len(cells) - bytes(cells.validity or b"").count(0)
                marks.add(evidence.decimal if 2 * len(evidence.unread) <= filled else "")
        return marks - {""}

    def meaning(
        self, position: int, blank: Meaning, marks: Marks, reach: int, unit: str | None = None
    ) -> Meaning:
        """If the column's first cells are all missing, look for others up to offset `reach`."""
        layout, blank = self.layout, blank._replace(file=self.layout.file)

        def nearby() -> set[str]:
            return self.decimals or marks.beside(layout.delimiter)

        key = position, blank, reach, unit  # Planning asks again for each step that reads it.
        if key not in self._meanings:
            cells = next(self._filled(position, blank, reach), Column.of(Kind.TEXT, ()))
            delimiter = chr(layout.delimiter)
            self._meanings[key] = settle(blank, cells, self._options, nearby, delimiter, unit)
        return self._meanings[key]

    def is_written_as(self, position: int, settled: Meaning, marks: Marks) -> bool:
        """A quick test, which most files pass, that its numbers need no style of their own."""
        layout = self.layout
        if settled.style.decimal != "." or settled.doubtful or marks.has_comma:
            return False
        if layout.delimiter not in marks.shown or may_show_comma(layout.head, layout.delimiter):
            return False
        numbers, unread, _ = settled.number_format().parse(
            self.sample.column(position), Kind.NUMBER
        )
        return not unread and (numbers.validity is None or 1 in numbers.validity)

    def _filled(self, position: int, blank: Meaning, reach: int) -> Iterator[Column]:
        """Stretches of the column that start with a value."""
        for sample in self._samples(reach):
            cells = sample.column(position)
            valid = blank.without_missing(cells)[0].validity
            first = 0 if valid is None else bytes(valid).find(1)
            if 0 <= first < len(cells):
                yield cells.slice(first, min(len(cells), first + _CELLS_SAMPLED))

    def _samples(self, reach: int) -> Iterator[Sample]:
        layout = self.layout
        yield self.sample
        if self.sample.is_whole:
            return
        last_start = min(reach, layout.data_end - 1)
        with TextFile(self.file, self._options.encoding, THRESHOLDS.longest_csv_row) as file:
            for block in file.blocks(layout.data_start, last_start, layout.scanner):
                yield Sample(block.scan, ANYWHERE)


class Survey:
    """An input's columns. Each has the meaning that it has in the first file to give it a value."""

    def __init__(
        self, files: Sequence[InputFile], options: CsvOptions, types: Mapping[ColumnRef, Kind]
    ) -> None:
        self._files = files
        self.options = options
        self.types = types
        self._surveys: dict[tuple[int, frozenset[ColumnRef]], FileSurvey | None] = {}
        self._marks: Marks | None = None
        self._names: list[str] | None = None
        self.in_some_files: set[str] = set()  # Those of `names` that a file lacks.

    def _each(self, wanted: Collection[ColumnRef]) -> Iterator[FileSurvey]:
        """The files that have a header or a row. The `wanted` names help to find the header."""
        for number in range(len(self._files)):
            if survey := self._survey(number, wanted):
                yield survey

    def _survey(self, number: int, wanted: Collection[ColumnRef]) -> FileSurvey | None:
        key, file = (number, frozenset(wanted)), self._files[number]
        if key in self._surveys:
            return self._surveys[key]
        layout = read_layout(file, self.options, wanted)
        known = (s for (n, _), s in self._surveys.items() if s and n == number)
        survey = next((s for s in known if s.layout == layout), None)
        survey = survey or (layout and FileSurvey(file, layout, self.options))
        if len(self._surveys) < _FILES_ASKED:
            self._surveys[key] = survey
        return survey

    def first_layout(self, wanted: Collection[ColumnRef]) -> Layout | None:
        """That of the first file with rows or, failing that, with a header."""
        first = None
        for survey in self._each(wanted):
            if survey.sample.size:
                return survey.layout
            first = first or survey.layout
        return first

    def names(self) -> list[str]:
        """The columns of all files, in the order in which they first appear."""
        if self._names is None:
            first = self.first_layout(list(self.types))
            names = list(first.names) if first else []
            for layout in self._unlike(first) if first else ():
                known = Names(names)
                for name in dict.fromkeys(layout.names):
                    alike = [known[i] for i in known.positions(name)]
                    if name not in alike and all(other in layout.names for other in alike):
                        names.append(name)
                        self.in_some_files.add(name)
                self.in_some_files.update(name for name in names if not layout.has(name))
            self._names = names
        return self._names

    def _unlike(self, first: Layout) -> Iterator[Layout]:
        """The layouts of the files that do not start with the same header."""
        from fastmr.threads import ordered_map

        is_ended = first.header_records and first.above_data.endswith((b"\n", b"\r"))
        above = first.above_data if is_ended else None

        def layout_of(file: InputFile) -> Layout | None:
            if above and read_head(file, self.options.encoding, len(above))[0] == above:
                return None
            return read_layout(file, self.options, list(self.types))

        files = [file for file in self._files if file.name != first.file]
        threads = 16 if files and is_url(files[0].path) else 1
        return filter(None, ordered_map(layout_of, files, threads))

    def marks(self, wanted: Collection[ColumnRef]) -> Marks:
        """Files that hold only the likes of 1.234 follow these."""
        if self._marks is None:
            count, shown = len(self._files), dict[int, set[str]]()
            most = _FILES_ASKED // (16 if count and is_url(self._files[0].path) else 1)
            asked = range(count) if count <= most else [n * count // most for n in range(most)]
            first = next(self._each(wanted), None) if count > 1 else None
            if first:
                shown[first.layout.delimiter] = set(first.decimals)
            if first and any(
                may_show_comma(self._head(number), first.layout.delimiter) for number in asked
            ):
                for survey in filter(None, (self._survey(number, wanted) for number in asked)):
                    shown.setdefault(survey.layout.delimiter, set()).update(survey.decimals)
            self._marks = Marks(shown, count <= most)
        return self._marks

    def _head(self, number: int) -> bytes:
        return read_head(self._files[number], self.options.encoding, HEAD_BYTES[0])[0]

    def meaning(
        self, column: ColumnRef, wanted: Collection[ColumnRef], as_written: bool
    ) -> Meaning:
        found, marks = None, self.marks(wanted)
        reach = _KEY_BYTES if as_written else ANYWHERE
        for number, survey in enumerate(self._each(wanted)):
            if as_written and found and number >= _FILES_ASKED:
                break
            if survey.layout.has(column):
                position = survey.layout.position(column)
                found = survey.meaning(position, self._blank(survey, position), marks, reach)
                if found.example:
                    break
        assert found is not None, "`require` comes first"
        return found

    def _blank(self, survey: FileSurvey, position: int) -> Meaning:
        layout = survey.layout
        typed = {layout.position(c): kind for c, kind in self.types.items() if layout.has(c)}
        name, missing = layout.names[position], self.options.na
        return Meaning(name, layout.file, "empty", NumberStyle(), missing, typed.get(position))

    def require(self, column: ColumnRef, wanted: Collection[ColumnRef], in_all: bool) -> None:
        """Refuse a column that the first file lacks or, unless `in_all`, that every file lacks."""
        first = self.first_layout(wanted)
        if first and (in_all or not any(s.layout.has(column) for s in self._each(wanted))):
            first.position(column, MISSING_COLUMN_HINT * (in_all and len(self._files) > 1))


def may_show_comma(head: bytes, delimiter: int) -> bool:
    """A quick test for a decimal comma, since a survey costs as much as reading 5,000 rows."""
    shapes = head.translate(NINES)
    if b"9.999.999" in shapes:
        return True
    if delimiter == ord(",") and not any(mark in head[:200] for mark in b";\t|"):
        shapes = b" ".join(shapes.split(b'"')[1::2])
    return b"9,9" in shapes


def agreed(settled: Meaning, own: Meaning) -> Meaning:
    """A column's meaning in a later file: the input's, with that file's own way of writing it."""
    meaning = settled._replace(
        style=own.style, doubtful=own.doubtful, doubts_point=own.doubts_point
    )
    if own.doubtful:
        return meaning._replace(file=own.file)
    if own.date_format and own.date_kind == settled.date_kind and settled.date_format:
        return meaning._replace(date_format=own.date_format)
    return meaning


def refuse_late_comma(own: Meaning, layout: Layout, marks: Marks, options: CsvOptions) -> None:
    """Files that were not asked for their marks may have had 1.234 read as a fraction."""
    is_expected = layout.delimiter == ord(";") or marks.has_comma
    is_given = options.decimal is not None or options.thousands in (".", ",")
    if own.style.decimal == "," and not (marks.is_complete or is_expected or is_given):
        raise InputError(
            f'{own.file}: column "{clipped(own.name)}" has a decimal comma, and other files do not',
            "pass --decimal ',' (decimal=) if they are all written so",
        )
