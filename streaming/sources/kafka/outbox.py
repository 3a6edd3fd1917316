"""Publishing what is already committed, at least once."""

import time
from itertools import islice

from pydantic_core import to_json

from ....models.time_zones import time_zone
from ...store import Store
from ...store.events import EventLog
from ...store.readings import DeadLetter, Unpublished
from .batch import letter_record
from .clients import Producer
from .config import Cluster

AT_ONCE = 5000  # records between two acknowledgements: well within the broker's time to answer
TURN_S = 1  # then a burst waits for the next turn, so that ticks close and the lease is renewed


class Outbox:
    def __init__(self, store: Store, cluster: Cluster, timezone: str) -> None:
        self._store, self._cluster, self._zone = store, cluster, time_zone(timezone)
        self._events, self._unpublished = EventLog(store), Unpublished(store)
        self._letters: list[DeadLetter] = []
        if self._unpublished.last_event is None:  # what a replay left in the folder is no news
            self._unpublished.note_published(event=self._events.last_sequence())
            store.commit()

    def add(self, letters: list[DeadLetter]) -> None:
        self._letters += letters

    def save(self) -> None:
        self._unpublished.add(self._letters)
        self._letters = []

    def publish(self, producer: Producer) -> None:
        """Call this when the store holds nothing that is pending."""
        began = time.monotonic()
        while True:
            last = self._unpublished.last_event or 0
            events = dict(islice(self._events.events(after=last), AT_ONCE))
            if not (letters := self._unpublished.letters(AT_ONCE)) and not events:
                return
            for event in events.values():
                key = f"{event.level}/{event.scope}".encode()
                producer.send(self._cluster.events, to_json(event.to_json(self._zone)), key=key)
            for letter in letters.values():
                producer.send(self._cluster.dead_letters, **letter_record(letter))
            producer.confirm()
            last = max(events, default=last)
            self._unpublished.note_published(event=last, letter=max(letters, default=0))
            self._store.commit()
            if time.monotonic() - began >= TURN_S:
                return
