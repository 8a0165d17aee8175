"""The streams of a compound file, which holds an xls workbook or an encrypted xlsx one."""

from array import array
from struct import unpack_from

MAGIC = b"\xd0\xcf\x11\xe0"

# Sector numbers from here on mark the end of a chain, or no chain.
_END = 0xFFFFFFFA
_MINI_SECTOR = 64
_STREAM = 2


class CompoundFile:
    def __init__(self, data: bytes) -> None:
        (shift,) = unpack_from("<H", data, 30)
        if shift not in (9, 12):
            raise ValueError("its header is not a workbook's")
        self._size, self._sectors = 1 << shift, memoryview(data)[1 << shift :]
        directory, _, self._cutoff, self._mini_table, _, more = unpack_from("<6I", data, 48)
        listed = array("I", data[76:512])
        most = len(data) // self._size
        while more < most and len(listed) < most:
            *numbers, more = unpack_from(f"<{self._size // 4}I", self._sectors, more * self._size)
            listed.extend(numbers)
        pieces = (self._sectors[number * self._size :][: self._size] for number in listed[:most] if number < _END)
        self._table = array("I", b"".join(pieces))
        entries = self._chain(directory)
        (self._mini_start,) = unpack_from("<I", entries, 116)
        self.streams: dict[str, tuple[int, int]] = {}
        for at in range(0, len(entries) - 127, 128):
            if entries[at + 66] == _STREAM:
                name = entries[at : at + 64].decode("utf-16-le", "replace").partition("\0")[0]
                self.streams.setdefault(name.lower(), unpack_from("<II", entries, at + 116))

    def read(self, name: str) -> bytes:
        start, length = self.streams[name]
        if length >= self._cutoff:
            return self._chain(start)[:length]
        table, sectors = array("I", self._chain(self._mini_table)), memoryview(self._chain(self._mini_start))
        return _follow(table, sectors, _MINI_SECTOR, start)[:length]

    def _chain(self, start: int) -> bytes:
        return _follow(self._table, self._sectors, self._size, start)


def _follow(table: "array[int]", sectors: memoryview, size: int, number: int) -> bytes:
    pieces: list[memoryview] = []
    while number < _END:
        if len(pieces) * size > len(sectors):
            raise ValueError("its sectors form a loop")
        pieces.append(sectors[number * size : (number + 1) * size])
        number = table[number]
    return b"".join(pieces)
