"""The versions of the zoning, and what operators have decided about them.

The latest version is the wanted one. It is in force once a library has been learned for it.
"""

from dataclasses import replace

from ..errors import StateError
from ..zone_map import ZoneMap
from .codec import decode, encode
from .database import Store

KEPT_ZONINGS = 100


class Zonings:
    def __init__(self, store: Store) -> None:
        self._store, self._sql = store, store.sql

    def versions(self) -> list[int]:
        return [v for (v,) in self._sql.execute("SELECT version FROM zonings ORDER BY version")]

    def latest_version(self) -> int:
        return max(self.versions(), default=0)

    def latest(self) -> ZoneMap | None:
        return self.get(version) if (version := self.latest_version()) else None

    def get(self, version: int | None = None) -> ZoneMap:
        """The latest by default. Raises StateError if there is no such version."""
        versions, folder = self.versions(), self._store.folder
        if not versions:
            raise StateError(f"{folder}: it has no zones; learn or replay a feed with --network")
        if (version := versions[-1] if version is None else version) not in versions:
            raise StateError(
                f"{folder}: it has no zoning {version}; choose {versions[0]} to {versions[-1]}"
            )
        query = "SELECT zoning FROM zonings WHERE version = ?"
        return decode(ZoneMap, self._sql.execute(query, (version,)).fetchone()[0])

    def add(self, zoning: ZoneMap) -> None:
        self._sql.execute("INSERT INTO zonings VALUES (?, ?)", (zoning.version, encode(zoning)))
        self._sql.execute(
            "DELETE FROM zonings WHERE version <= ?", (zoning.version - KEPT_ZONINGS,)
        )

    def restore(self, version: int) -> ZoneMap:
        """Make an older version the latest again, under a new number."""
        old, latest = self.get(version), self.get()
        if old.version == latest.version:
            return latest
        zoning = replace(
            old, version=latest.version + 1, issued=latest.issued, made_until=latest.made_until
        )
        self.add(zoning)
        return zoning

    @property
    def pinned(self) -> bool:
        return self._store.get("zoning_pinned") == b"1"

    def pin(self, pinned: bool) -> None:
        self._store.put("zoning_pinned", b"1" if pinned else b"0")

    def names(self, zoning: ZoneMap) -> dict[str, str]:
        given = dict(self._sql.execute("SELECT zone, name FROM zone_names"))
        return {zone: given.get(zone, name) for zone, name in zoning.names.items()}

    def rename(self, zone: str, name: str) -> None:
        if zone not in (zones := self.get().names):
            raise StateError(f'there is no zone "{zone}"; choose one of {", ".join(zones)}')
        self._sql.execute("INSERT OR REPLACE INTO zone_names VALUES (?, ?)", (zone, name))
