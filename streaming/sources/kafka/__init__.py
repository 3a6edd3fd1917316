"""Readings from Apache Kafka, and events to it.

    readings ─► workers ─► batches ─► consumer ─► binner ─► engine ─► outbox ─► events, dead letters

Workers do all that costs time per reading, and keep no state. What a tick holds follows from the
log of batches alone, so a crash or a repeat anywhere changes nothing.
"""
