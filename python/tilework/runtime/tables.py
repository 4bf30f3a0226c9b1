"""How a report shows: as text that fits the terminal, and in a notebook as HTML."""

from __future__ import annotations

import html
import io
import shutil
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from tilework.errors import printable

FEW_ROWS = 10  # What a summary lists of a long table.

_Row = TypeVar("_Row")


class Table(NamedTuple):
    words: Sequence[str]  # The headings of the columns of text,
    numbers: Sequence[str]  # and of those that follow them.
    rows: Sequence[Sequence[str]]


Parts: TypeAlias = Sequence[Table | str]


class Report(tuple[_Row, ...]):
    """It iterates as its rows. It prints as a summary, and `full()` gives every row."""

    __slots__ = ()

    def _parts(self, is_full: bool) -> Parts:
        raise NotImplementedError

    def full(self) -> Page:
        return Page(self._parts(True))

    def __repr__(self) -> str:
        return repr(Page(self._parts(False)))

    def _repr_html_(self) -> str:
        return Page(self._parts(False))._repr_html_()

    def _is_cut(self, is_full: bool) -> bool:
        return not is_full and len(self) > 2 * FEW_ROWS

    def _cut_note(self, which: str) -> str:
        return f"The {FEW_ROWS} {which} of {len(self)} rows; .full() or --full shows all:"


class Page:
    """Names come from model files, so neither markup nor control characters take effect."""

    def __init__(self, parts: Parts) -> None:
        self._parts = [part for part in parts if isinstance(part, str) or part.rows]

    def __repr__(self) -> str:
        from rich import box, table
        from rich.console import Console
        from rich.text import Text

        text, width = io.StringIO(), shutil.get_terminal_size().columns
        console = Console(file=text, width=width, color_system=None, force_jupyter=False)
        plain = box.Box(str(box.SIMPLE_HEAD).replace("─", "-"))  # Any terminal can encode it.
        for part in self._parts:
            if isinstance(part, str):
                console.print(Text(printable(part)))
                continue
            grid = table.Table(box=plain, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
            for name in part.words:
                grid.add_column(name, overflow="fold")
            for name in part.numbers:
                grid.add_column(name, justify="right", overflow="fold", no_wrap=True)
            for row in part.rows:
                grid.add_row(*(Text(printable(cell)) for cell in row))
            console.print(grid, "")
        return "\n".join(map(str.rstrip, text.getvalue().rstrip().splitlines()))

    def _repr_html_(self) -> str:
        return "\n".join(_element("p", x) if isinstance(x, str) else _html(x) for x in self._parts)


def _html(table: Table) -> str:
    sides = ["left"] * len(table.words) + ["right"] * len(table.numbers)

    def row(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(cells, sides, strict=True)
        return f"<tr>{''.join(_element(tag, cell, side) for cell, side in pairs)}</tr>"

    head = row("th", [*table.words, *table.numbers])
    body = "\n".join(row("td", cells) for cells in table.rows)
    return f"<table><thead>{head}</thead><tbody>\n{body}\n</tbody></table>"


def _element(tag: str, text: str, side: str = "left") -> str:
    # The classes keep a notebook from reading dollar signs as mathematics.
    attributes = f'class="tex2jax_ignore mathjax_ignore" style="text-align: {side}"'
    return f"<{tag} {attributes}>{html.escape(printable(text))}</{tag}>"
