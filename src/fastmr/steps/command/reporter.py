"""What a command says on its standard error: counters, a status, and its log."""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Callable

_TAIL_LINES = 20
_LONGEST_LINE = 1 << 16
_COUNTER = re.compile(r"counter:[\0- ]*([^,]*),([^,]*),([+-]?[0-9]{1,19}),*[\0- ]*")


class Reporter:
    r"""Reads standard error piece by piece. `echo` is given each status and each line of the log.

    >>> reporter = Reporter("reporter:")
    >>> reporter.read(b"reporter:counter:shop,chai,2\nreporter:counter:shop,ch")
    >>> reporter.read(b"ai,3\nreporter:status:brewing\nout of milk")
    >>> reporter.finish()
    >>> dict(reporter.counters), reporter.status, list(reporter.tail)
    ({('shop', 'chai'): 5}, 'brewing', ['out of milk'])
    """

    def __init__(
        self,
        prefix: str,
        echo: Callable[[str], None] | None = None,
        on_status: Callable[[str], None] = lambda status: None,
    ) -> None:
        self.counters: Counter[tuple[str, str]] = Counter()
        self.status: str | None = None
        self.tail: deque[str] = deque(maxlen=_TAIL_LINES)
        self._prefix = prefix
        self._echo = echo
        self._on_status = on_status
        self._unfinished = b""

    def read(self, piece: bytes) -> None:
        if not piece:
            return
        lines = (self._unfinished + piece).splitlines()
        ended = piece.endswith((b"\n", b"\r"))
        self._unfinished = b"" if ended else lines.pop()[:_LONGEST_LINE]
        # A script may count every record: such lines repeat, and each is parsed only once.
        counted = {line for line, times in Counter(lines).items() if self._count(line, times)}
        for line in lines if len(counted) < len(set(lines)) else ():
            if line and line not in counted:
                self._note(line.decode(errors="replace"))

    def finish(self) -> None:
        self.read(b"\n")

    def _count(self, line: bytes, times: int) -> bool:
        text = line.decode(errors="replace")
        match = text.startswith(self._prefix) and _COUNTER.fullmatch(text, len(self._prefix))
        if not match or not -(2**63) <= int(match[3]) < 2**63:
            return False
        self.counters[match[1], match[2]] += times * int(match[3])
        return True

    def _note(self, text: str) -> None:
        if text.startswith(self._prefix + "status:"):
            self.status = text.removeprefix(self._prefix + "status:").strip()
            self._on_status(self.status)
            text = f"status: {self.status}"
        else:
            self.tail.append(text)
        if self._echo:
            self._echo(text)
