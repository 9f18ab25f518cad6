"""Prints docs/options.md from the command's own declarations."""

import re
from typing import Any

import typer

from rpca_bgsub.cli.app import SUBCOMMANDS, app, option_groups, subcommand

_INTRODUCTION = """\
<!-- Made by `python -m rpca_bgsub.cli.reference > docs/options.md`; do not edit. -->
# Options

    rpca-bgsub INPUT... [OPTIONS]

Progress, warnings and errors go to standard error. The exit status is 0 when all is done (warnings
allowed), 1 when an input failed or a score fell short, 2 for wrong usage and 130 after Ctrl-C or
SIGTERM. To separate a file that has a command's name, write `./score`.
"""

_CONFIG = """\
## Config files

`--config gate.toml` keeps one camera's settings. The keys are the main job's options, without the
leading dashes. Paths start from the file's own folder, and an unknown key is an error.

```toml
outputs = ["mask", "events"]
roi = "gate.png"
hold = "10m"
min-area = 200
quiet = true
```

Flags win over the file. To undo one of its switches, give the opposite flag: `--no-quiet`,
`--no-json`, `--no-overwrite` or `--refine`.
"""


def reference() -> str:
    parts = [_INTRODUCTION]
    for group, records in _groups(typer.main.get_command(app)).items():
        parts.append(f"## {group}\n\n{_table(records)}")
    parts.append(_CONFIG)
    for name in SUBCOMMANDS:
        command = subcommand(name)
        records = [record for group in _groups(command).values() for record in group]
        parts.append(f"## rpca-bgsub {name}\n\n{command.help}\n\n{_table(records)}")
    return "\n".join(parts)


def _groups(command: Any) -> dict[str, list[tuple[str, str]]]:
    return option_groups(command.context_class(command, **command.context_settings))


def _table(records: list[tuple[str, str]]) -> str:
    lines = ["| option | meaning | default |", "| --- | --- | --- |"]
    for usage, text in records:
        meaning, default, *_ = *re.split(r" +\[(?:default: )?", text.removesuffix("]")), ""
        cells = (cell.replace("|", r"\|") for cell in (f"`{usage}`", meaning, default))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
