"""Finding examples by their keys."""

from collections.abc import Sequence

from kinwise.engine.arrays import Indices, indices
from kinwise.tables.keys import Key


class KeyIndex:
    """The positions of examples by key. A row that is an example at several cut-offs has them one after another."""

    def __init__(self, keys: Sequence[Key | None]) -> None:
        self._keys = keys
        self._last = {key: position for position, key in enumerate(keys)}

    def last(self, keys: Sequence[Key | None]) -> Indices:
        """Return the position of each row's last example, or −1 if it has none."""
        return indices([self._last.get(key, -1) for key in keys])

    def span(self, key: Key | None) -> slice:
        """Return the positions of all of a row's examples."""
        start = stop = self._last.get(key, -1) + 1
        while start > 0 and self._keys[start - 1] == key:
            start -= 1
        return slice(start, stop)
