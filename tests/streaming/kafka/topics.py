"""Looking into topics, and waiting."""

import time

from kafka import TopicPartition

from modewatch.streaming.kafka.clients import consumer


def records(cluster, topic):
    with consumer(cluster, fetch_max_wait_ms=50, max_poll_records=10_000) as client:
        partitions = [TopicPartition(topic, n) for n in client.partitions_for_topic(topic)]
        if not partitions:
            return []
        client.assign(partitions)
        ends, found = client.end_offsets(partitions), []
        while any(client.position(partition) < ends[partition] for partition in partitions):
            found += [record for polled in client.poll(200).values() for record in polled]
        return found


def until(check, *, seconds=120, explain=str):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s\n{explain()}"
        time.sleep(0.3)
    return result
