"""A bounded store of plans and programs that threads can share."""

from __future__ import annotations

from threading import Lock


class Cache[Value]:
    """Keeps values until their weights pass `capacity`, then drops the oldest. The newest always stays."""

    def __init__(self, capacity: float) -> None:
        self._room = capacity
        self._values: dict[object, Value] = {}
        self._weights: dict[object, float] = {}
        self._lock = Lock()
        self.get = self._values.get

    def put(self, key: object, value: Value, weight: float) -> Value:
        with self._lock:
            self._room += self._weights.pop(key, 0) - weight
            while self._room < 0 and self._weights:
                oldest = next(iter(self._weights))
                self._room += self._weights.pop(oldest)
                del self._values[oldest]
            self._values[key], self._weights[key] = value, weight
        return value

    def __len__(self) -> int:
        return len(self._values)
