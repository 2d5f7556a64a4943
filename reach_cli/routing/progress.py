"""How a long build tells its caller where it stands."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with the step's name, the units done and their total.

A total of 0 announces a step that draws its own bar.
"""


def silent(step: str, done: int, total: int) -> None:
    """For callers that show no progress."""
