"""From readings to stored events: schemas, readers, the binner, the engine and the store."""
