"""`tenfold explore`."""

from pathlib import Path
from typing import Any

from tenfold import api
from tenfold.cli import terminal
from tenfold.cli.runs import run_into_folder, say_files
from tenfold.core.wording import counted

_TRAITS_SHOWN = 3


def explore(
    data: Any, out: Path | None, force: bool, as_json: bool, options: dict[str, Any]
) -> None:
    result = run_into_folder(api.explore, data, out, force, options)
    if as_json:
        print(result.to_json())
        return
    for sentence in result.table.reading:
        terminal.say(sentence)
    written = result.model.n_components
    terminal.say(
        f"Standardised {counted(len(result.model.columns), 'column')}, of whose variance "
        f"{sum(result.explained[:written]):.0%} lies in {counted(written, 'component')}."
    )
    terminal.say_findings("Findings", result.findings)
    terminal.say()
    terminal.say(result.headline, "bold")
    for profile in result.profiles if len(result.profiles) > 1 else ():
        terminal.say()
        terminal.say(f"Cluster {profile.cluster}, {counted(profile.rows, 'row')}")
        for trait in [*map(str, profile.traits[:_TRAITS_SHOWN])] or ["No one column stands out."]:
            terminal.say(trait, indent="  ")
    say_files(result, options.get("join", ()))
