"""The latest packets of one receiver, in bounded memory."""

import numpy as np

from csisurvey.radio.packets import Packets

KEPT = 4096


class History:
    """Keeps at least the last `KEPT` packets. What `packets` returned never changes, so readers need no lock."""

    def __init__(self) -> None:
        self._store: Packets | None = None
        self._used = 0

    @property
    def packets(self) -> Packets | None:
        return None if self._store is None else self._store[: self._used]

    def append(self, batch: Packets) -> None:
        batch = batch[-KEPT:] if len(batch) > KEPT else batch
        store = self._store
        if store is None or store.hardware != batch.hardware:
            store = self._restart(batch[:0], batch)
        elif self._used + len(batch) > len(store) or any(map(int.__gt__, batch.raw.shape[1:], store.raw.shape[1:])):
            store = self._restart(store[max(0, self._used - KEPT) : self._used], batch)
        _write(store, self._used, batch)
        self._used += len(batch)

    def _restart(self, kept: Packets, coming: Packets) -> Packets:
        """Move to fresh arrays, shaped to hold both batches."""
        size, shape = 2 * KEPT, np.maximum(kept.raw.shape[1:], coming.raw.shape[1:])
        raw = np.zeros((size, *shape), np.result_type(kept.raw, coming.raw))
        self._store = Packets(kept.hardware, raw, np.zeros(size, kept.meta.dtype), np.zeros(size, kept.header.dtype))
        _write(self._store, 0, kept)
        self._used = len(kept)
        return self._store


def _write(store: Packets, start: int, batch: Packets) -> None:
    rows = slice(start, start + len(batch))
    store.raw[(rows, *map(slice, batch.raw.shape[1:]))] = batch.raw
    store.meta[rows] = batch.meta
    store.header[rows] = batch.header
