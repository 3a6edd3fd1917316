"""Readings from Apache Kafka, and events to it.

    readings ─► workers ─► batches ─► merge ─► engine ─► outbox ─► events, dead letters

Workers do all that costs time per reading, and keep no state. The merge decides what a tick
holds from the log of batches alone, so a crash or a repeat anywhere changes nothing.
"""
