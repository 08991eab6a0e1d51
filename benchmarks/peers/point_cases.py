"""Matrices, corners and descriptors, and how OpenCV does the same."""

from .grid import Case


def all_cases() -> list[Case]:
    """Of each function."""
    return []
