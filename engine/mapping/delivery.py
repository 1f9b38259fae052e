"""Remembering what one browser tab holds, so that no array is sent to it twice."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from engine.mapping.data import MapData
from engine.mapping.packet import Arrays, pack, point_arrays, settings_of, tree_arrays, unstamped_arrays


class Delivery:
    def __init__(self) -> None:
        self._digests: dict[str, str] = {}
        self._stamps: dict[str, tuple[str, str]] = {}

    def packet(self, data: MapData, header: Mapping[str, Any], extras: Arrays) -> bytes:
        """A packet that names every array by its digest, and carries those that have changed."""
        stamps = {"points": (data.project, data.points_stamp), "tree": (data.project, data.tree_stamp)}
        arrays = unstamped_arrays(data) | extras
        for group, arrays_of in (("points", point_arrays), ("tree", tree_arrays)):
            if self._stamps.get(group) != stamps[group]:
                arrays |= arrays_of(data)
        digests = {
            name: hashlib.sha1(array.data, usedforsecurity=False).hexdigest()[:16]
            for name, array in arrays.items()
        }
        changed = {name: array for name, array in arrays.items() if digests[name] != self._digests.get(name)}
        self._stamps = stamps
        self._digests |= digests
        return pack({**settings_of(data), **header, "digests": self._digests}, changed)

    def lost(self, names: Iterable[str]) -> None:
        """The tab lacks these: a rerun overtook the one that carried them, or the map was made afresh."""
        self._stamps = {}
        for name in names:
            self._digests.pop(name, None)
