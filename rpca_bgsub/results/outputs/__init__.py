"""Separated frames in, files out: one pass, in memory that does not grow with the clip."""

from rpca_bgsub.results.outputs.fanout import open_outputs, outputs_memory

__all__ = ["open_outputs", "outputs_memory"]
