"""Holding more than a worker's memory, in files that are mapped into it.

A mapped array is used like any other. Its pages count as the process's memory only from when they
are touched until they are released, and the system keeps them at hand while it has room.
"""

import mmap
import pickle
import tempfile
import threading
import time
import weakref
from typing import Any

import numpy as np
import psutil

from tenfold.core.arrays import round_up

# Shares of the memory limit. Dask pauses a worker at 0.8, and kills it at 0.95.
_STOW_FROM, _RELEASE_FROM = 0.4, 0.65
_FEWEST_BYTES, _ALIGNMENT = 1 << 16, 64
_WATCH_SECONDS = 0.03


class Stowage:
    def __init__(self, memory_limit: int, folder: str) -> None:
        self.limit, self.folder = memory_limit, folder
        self._process = psutil.Process()
        self._maps: weakref.WeakValueDictionary[int, mmap.mmap] = weakref.WeakValueDictionary()
        self._watcher: threading.Thread | None = None

    def stow(self, value: Any) -> Any:
        """The value or, if memory is short, a copy whose large arrays lie in a file."""
        if self._process.memory_info().rss < _STOW_FROM * self.limit:
            return value
        buffers: list[Any] = []
        outline = pickle.dumps(value, 5, buffer_callback=buffers.append)
        moved = [index for index, buffer in enumerate(buffers) if self._should_move(buffer)]
        if not moved:
            return value
        starts = []
        # Written, and not filled through the map, so that a full disk is an error and no crash.
        with tempfile.TemporaryFile(dir=self.folder) as file:
            for index in moved:
                starts.append(file.seek(round_up(file.tell(), _ALIGNMENT)))
                file.write(buffers[index].raw())
            file.flush()
            mapped = mmap.mmap(file.fileno(), 0)
        self._maps[_address(mapped)] = mapped
        if self._watcher is None:
            self._watcher = threading.Thread(target=_watch, args=[weakref.ref(self)], daemon=True)
            self._watcher.start()
        for index, start in zip(moved, starts, strict=True):
            buffers[index] = memoryview(mapped)[start : start + buffers[index].raw().nbytes]
        return pickle.loads(outline, buffers=buffers)

    def _should_move(self, buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _FEWEST_BYTES:
            return False
        address = _address(buffer.raw())
        return not any(0 <= address - at < len(each) for at, each in self._maps.copy().items())

    def relieve(self) -> None:
        """Release the mapped pages if memory is short."""
        if self._maps and self._process.memory_info().rss > _RELEASE_FROM * self.limit:
            for mapped in self._maps.copy().values():
                if hasattr(mapped, "madvise"):
                    mapped.madvise(mmap.MADV_DONTNEED)


def _watch(reference: weakref.ref[Stowage]) -> None:
    """Other tasks need room too, and Dask would pause them for pages that are merely at hand."""
    while (stowage := reference()) is not None:
        stowage.relieve()
        del stowage
        time.sleep(_WATCH_SECONDS)


def _address(memory: Any) -> int:
    return int(np.frombuffer(memory, np.uint8).ctypes.data)
