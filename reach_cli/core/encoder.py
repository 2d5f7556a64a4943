"""A sentence encoder, as the router uses one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

NO_MODEL = "none"


class Encoder(Protocol):
    name: str
    """As the user named it."""
    identity: str
    """Changes whenever the vectors would, and can be part of a file's name."""

    def encode(self, texts: Sequence[str]) -> "NDArray[np.floating[Any]]":
        """Unit vectors as float16, shaped (text, view, width); the first view is the model's own.

        Safe to call from several threads. A text's vectors do not depend on its neighbours.
        """
