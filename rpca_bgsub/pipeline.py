"""One clip, from its file to its result. A clip that is skipped never loads the stages."""

import errno
import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpca_bgsub import machine
from rpca_bgsub.errors import ClipError
from rpca_bgsub.news import Listener
from rpca_bgsub.results.folder import Job, SettingsConflict, bring_up_to_date
from rpca_bgsub.results.identity import Content
from rpca_bgsub.results.report import Report
from rpca_bgsub.results.summary import Outcome, open_summary
from rpca_bgsub.settings import Settings, input_path

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from rpca_bgsub.stages import ClipRun, SeparatedFrame

Name = str | os.PathLike[str]

_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def separate(clip: Name, out_dir: Name | None = None, **options: Any) -> Report:
    """Do for one video, TIFF stack or folder of images what the command does; return the report.

    `options` are the command's, such as `min_area=4`. The report gains `result`, the folder
    that holds it. Raises UsageError for a wrong option and ClipError if the clip fails.
    """
    settings = Settings.parse(out_dir=out_dir, **options)
    job = Job.of(input_path(clip))
    with open_summary(settings.out_dir, index=False) as summary:
        try:
            outcome, report = _run(job, settings, machine.cores(), lambda news: None)
        except (ClipError, OSError) as error:
            summary.add(outcome := failure(job.path, error))
            raise ClipError(f"{clip}: {outcome.error}") from error
        summary.add(outcome)
    return report | {"result": str(outcome.result)}


def stream(clip: "Name | ArrayLike", **options: Any) -> "Iterator[SeparatedFrame]":
    """Yield each frame's `time`, `background`, `foreground` and `mask`, and write nothing.

    `clip` is a path, or an array of grey (N, H, W) or RGB (N, H, W, 3) frames, whose `fps` is 25
    unless given. What the report would warn of is issued as a Python warning at the end.
    """
    from rpca_bgsub.stages import ClipRun

    settings = replace(Settings.parse(**options), outputs=())
    if not isinstance(clip, str | os.PathLike):
        return _frames(ClipRun(clip, settings, machine.cores()))
    try:
        return _frames(ClipRun(input_path(clip), settings, machine.cores()))
    except (ClipError, OSError) as error:
        raise ClipError(f"{clip}: {failure(Path(clip), error).error}") from error


def attempt(job: Job, settings: Settings, threads: int, tell: Listener) -> Outcome:
    """Run one clip of a batch: whatever goes wrong is its outcome."""
    try:
        return _run(job, settings, threads, tell)[0]
    except Exception as error:
        return failure(job.path, error)


def failure(path: Path, error: Exception) -> Outcome:
    """The outcome that gives an error's cause and remedy in one line."""
    if isinstance(error, ClipError):
        text = str(error)
    elif isinstance(error, MemoryError):
        text = "the machine ran out of memory; lower --memory or --jobs"
    elif isinstance(error, OSError) and error.errno in _OUT_OF_SPACE:
        text = f"the disk is full ({error.strerror}); make room, or give another --out-dir"
    elif isinstance(error, FileNotFoundError) and error.filename == str(path):
        text = "it was moved or deleted while it was being read; run this again on its new place"
    elif isinstance(error, OSError) and error.strerror:
        where = f" for {error.filename}" if error.filename not in (None, str(path)) else ""
        text = f"{error.strerror}{where}; check the disk and the permissions"
    else:
        text = f"{error!r} is a fault in rpca-bgsub; please report it, with the clip if you can"
    return Outcome(path, "refused" if isinstance(error, SettingsConflict) else "failed", error=text)


def _run(job: Job, settings: Settings, threads: int, tell: Listener) -> tuple[Outcome, Report]:
    if not (job.path.is_file() or job.path.is_dir()):
        from rpca_bgsub.media import open_clip

        open_clip(job.path)  # raises, saying what it is instead
    content = Content(job.path)

    def make(folder: Path, remaining: Settings, kept: Report | None) -> Report:
        from rpca_bgsub.stages import ClipRun

        return ClipRun(job.path, remaining, threads).write(folder, content.record(), kept, tell)

    result = bring_up_to_date(job, content, settings, make)
    return Outcome.of(job.path, result.folder, result.report, skipped=result.skipped), result.report


def _frames(run: "ClipRun") -> "Iterator[SeparatedFrame]":
    yield from run.frames()
    for warning in run.warnings:
        warnings.warn(warning, stacklevel=2)
