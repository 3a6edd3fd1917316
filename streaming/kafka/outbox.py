"""Publishing what is already committed, at least once."""

from itertools import islice
from zoneinfo import ZoneInfo

from pydantic_core import to_json

from ..store import Store
from ..store.ledger import Ledger
from .clients import Producer
from .cluster import Cluster
from .letters import Letter

CURSOR = "kafka_published"
AT_ONCE = 5000  # records between two acknowledgements: well within the broker's time to answer


class Outbox:
    def __init__(self, store: Store, cluster: Cluster, timezone: str) -> None:
        store.sql.execute(
            "CREATE TABLE IF NOT EXISTS kafka_letters (partition, offset, reason, key, value)"
        )
        self._store, self._cluster, self._zone = store, cluster, ZoneInfo(timezone)
        if store.get(CURSOR) is None:  # what a replay left in the folder is no news
            (last,) = store.sql.execute("SELECT coalesce(max(sequence), 0) FROM events").fetchone()
            store.put(CURSOR, b"%d" % last)
            store.commit()

    def keep(self, letters: list[Letter]) -> None:
        if letters:
            self._store.sql.executemany("INSERT INTO kafka_letters VALUES (?, ?, ?, ?, ?)", letters)

    def publish(self, producer: Producer) -> None:
        """Call this straight after a commit, when the store holds nothing else that is pending."""
        while self._publish_some(producer):
            self._store.commit()

    def _publish_some(self, producer: Producer) -> bool:
        store, cursor = self._store, int(self._store.get(CURSOR) or 0)
        # The query ends here. Left open, an operator's edit meanwhile would fail our next write.
        news = list(islice(Ledger(store).events(after=cursor), AT_ONCE))
        query = "SELECT rowid, * FROM kafka_letters ORDER BY rowid LIMIT ?"
        letters = store.sql.execute(query, (AT_ONCE,)).fetchall()
        for _, event in news:
            key = f"{event.level}/{event.scope}".encode()
            producer.send(self._cluster.events, to_json(event.to_json(self._zone)), key=key)
        for _, *letter in letters:
            producer.send(self._cluster.dead_letters, **Letter(*letter).record())
        producer.confirm()
        if news:
            store.put(CURSOR, b"%d" % news[-1][0])
        if letters:
            store.sql.execute("DELETE FROM kafka_letters WHERE rowid <= ?", (letters[-1][0],))
        return bool(news or letters)
