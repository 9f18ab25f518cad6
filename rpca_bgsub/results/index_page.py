"""index.html: a batch's clips, the busiest first."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .outputs.names import file_name
from .templating import render

_SIGNATURE = b'<meta name="generator" content="rpca-bgsub">'
_LINKED = ("overlay", "foreground", "events")


@dataclass(frozen=True)
class _Clip:
    input: str
    status: str
    seconds: float
    share: float
    events: int
    warnings: str
    error: str
    home: str | None  # the result's page, or else its folder
    links: dict[str, str]


def write_index(out_dir: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Rank the rows of summary.csv. An index.html that this tool did not write is left alone."""
    path = out_dir / "index.html"
    if path.exists() and _SIGNATURE not in path.read_bytes():
        return
    clips = [_clip(out_dir, row) for row in rows]
    clips.sort(key=lambda clip: (-clip.share, -clip.events, clip.input))
    done = [clip for clip in clips if not clip.error]
    page = render(
        "index.html",
        name=out_dir.resolve().name,
        clips=done,
        failed=[clip for clip in clips if clip.error],
        moving=sum(clip.seconds * clip.share for clip in done),
    )
    draft = path.with_name(f".index-{os.getpid()}.html")
    try:
        draft.write_bytes(page)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _clip(out_dir: Path, row: Mapping[str, Any]) -> _Clip:
    def found(name: str) -> str | None:
        file = Path(row["result"], file_name(name, "video"))
        return file.as_posix() if row["result"] and (out_dir / file).exists() else None

    return _Clip(
        input=str(row["input"]),
        status=row["status"],
        seconds=float(row["seconds"] or 0),
        share=float(row["motion_share"] or 0),
        events=int(row["events"] or 0),
        warnings=row["warnings"],
        error=row["error"],
        home=found("html") or (f"{row['result']}/" if row["result"] else None),
        links={name: file for name in _LINKED if (file := found(name))} if row["result"] else {},
    )
