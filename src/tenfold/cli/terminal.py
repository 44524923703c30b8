"""Results on standard output, and notes and progress on standard error. No text is markup."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from tenfold.core.findings import Finding
from tenfold.core.wording import printable
from tenfold.native.compiling import on_first_compile

_out, _notes = Console(), Console(stderr=True)
_WIDEST = 100
_MOST_FINDINGS = 30


def _print(console: Console, text: str, style: str, indent: str) -> None:
    line = Text(printable(text), style)
    if not console.is_terminal:
        console.print(Text(indent), line, sep="", soft_wrap=True)
        return
    grid = Table.grid()
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(Text(indent), line)
    console.print(grid, width=min(console.width, _WIDEST))


def say(text: str = "", style: str = "", indent: str = "") -> None:
    _print(_out, text, style, indent)


def say_command(text: str) -> None:
    """Never wrapped, so that it can be copied."""
    _out.print(Text(f"  {printable(text)}"), soft_wrap=True)


def note(text: str) -> None:
    _print(_notes, text, "", "")


on_first_compile(lambda: note("Compiling for this machine. This happens once."))


def say_findings(title: str, findings: Sequence[Finding]) -> None:
    if findings:
        say()
        say(title, "bold")
    for finding in findings[:_MOST_FINDINGS]:
        say(finding.message, indent="  - ")
    if len(findings) > _MOST_FINDINGS:
        say(f"  and {len(findings) - _MOST_FINDINGS:,} more, which --json lists")


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[int]) -> None:
    """`right` lists the columns of numbers."""
    table = Table(box=None, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(
            Text(name),
            justify="right" if index in right else "left",
            overflow="fold",
            no_wrap=index in right,
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    _out.print(Padding.indent(table, 2), width=_out.width if _out.is_terminal else 200, crop=False)


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str, float | None], None]]:
    """A bar on a terminal. Elsewhere, a line for each step and each further fifth of the work."""
    if _notes.is_terminal:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        with Progress(
            *columns, console=_notes, transient=True, redirect_stdout=False, refresh_per_second=5
        ) as bar:
            task = bar.add_task("Starting", total=None)
            yield lambda step, done: bar.update(
                task, description=step, completed=done, total=None if done is None else 1
            )
        return
    shown = set()

    def log(step: str, done: float | None) -> None:
        if done is not None and (key := (step, int(5 * done))) not in shown:
            shown.add(key)
            note(f"[{done:4.0%}] {step}")

    yield log
