"""Many clips: finding them, and running them on this machine or on a Dask cluster."""

from collections.abc import Iterable
from typing import Any

from rpca_bgsub.archive.batch import run_batch
from rpca_bgsub.archive.search import find_clips
from rpca_bgsub.pipeline import Name
from rpca_bgsub.results.summary import Outcome
from rpca_bgsub.settings import Settings, input_path


def separate_all(
    inputs: Name | Iterable[Name], out_dir: Name | None = None, **options: Any
) -> list[Outcome]:
    """Do what the command does for files and folders. A clip's failure is in its outcome."""
    settings = Settings.parse(out_dir=out_dir, **options)
    names = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    outcomes: list[Outcome] = []
    found = find_clips(list(map(input_path, names)), settings.out_dir)
    run_batch(found, settings, lambda job, news: None, outcomes.append)
    return outcomes
