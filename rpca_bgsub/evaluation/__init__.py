"""Synthetic clips with exact truth, and scores against truth."""
