"""What a job left out of its input, read as missing, or repeated in a join. All of it is reported.

Each is a counter, so it is added up over tasks like any other. A counter's name is that of its
reason, with a colon and a subject after it if it is about one column or file.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

from fastmr.tuples import NamedTuple

Reason: TypeAlias = Literal[
    "BAD_ROWS_SKIPPED",
    "TITLE_ROWS_SKIPPED",
    "REPEATED_HEADERS_SKIPPED",
    "COMMENTS_SKIPPED",
    "FOOTER_ROWS_SKIPPED",
    "HIDDEN_FILES_SKIPPED",
    "CELLS_READ_AS_MISSING",
    "ROWS_WITHOUT_COLUMN",
    "UNMATCHED_ROWS",
    "UNMATCHED_ROWS_KEPT",
    "ROWS_MATCHED_AGAIN",
    "REPEATED_KEYS",
]

_WORDING: dict[str, str] = {
    "BAD_ROWS_SKIPPED": "{count:,} bad row{s} skipped",
    "TITLE_ROWS_SKIPPED": "{count:,} row{s} above the header passed over",
    "REPEATED_HEADERS_SKIPPED": "{count:,} repeated header{s} passed over",
    "COMMENTS_SKIPPED": "{count:,} comment line{s} passed over",
    "FOOTER_ROWS_SKIPPED": "{count:,} footer row{s} passed over",
    "HIDDEN_FILES_SKIPPED": "{subject} passed over, because its name starts with _ or .",
    "CELLS_READ_AS_MISSING": '{count:,} cell{s} of "{subject}" read as missing, such as NA',
    "ROWS_WITHOUT_COLUMN": '{count:,} row{s} from files without "{subject}" read as missing it',
    "UNMATCHED_ROWS": "{count:,} row{s} with no match in {subject} left out",
    "UNMATCHED_ROWS_KEPT": "{count:,} row{s} with no match in {subject} kept, without its columns",
    "ROWS_MATCHED_AGAIN": "{count:,} row{s} with several matches in {subject} repeated for each",
    "REPEATED_KEYS": "{count:,} key{s} found more than once in {subject}",
}


class PassedOver(NamedTuple):
    """Something in the input that did not reach the job as data. `str` gives a sentence."""

    reason: str
    subject: str  # The column or the file, or "".
    amount: int

    def __str__(self) -> str:
        plural = "s" * (self.amount != 1)
        return _WORDING[self.reason].format(count=self.amount, s=plural, subject=self.subject)


def counter_for(reason: Reason, subject: str = "") -> str:
    return f"{reason}:{subject}" if subject else reason


def is_passed_over(counter: str) -> bool:
    return counter.partition(":")[0] in _WORDING


def passed_over(counters: Mapping[str, int], hidden: Iterable[str] = ()) -> list[PassedOver]:
    """Pick these out from a job's counters, and add the hidden files, which no task has seen.

    >>> [str(each) for each in passed_over({"COMMENTS_SKIPPED": 2, "MAP_INPUT_RECORDS": 9})]
    ['2 comment lines passed over']
    """
    named = ((*name.partition(":")[::2], count) for name, count in counters.items() if count)
    files = [PassedOver("HIDDEN_FILES_SKIPPED", name, 1) for name in dict.fromkeys(hidden)]
    return files + [PassedOver(*each) for each in named if each[0] in _WORDING]
