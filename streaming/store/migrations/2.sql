-- Settings, the engine's checkpoint and the input's position, each under a key.
CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB NOT NULL);

-- An approach's number is its column in history and in every library.
CREATE TABLE approaches (
    number INTEGER PRIMARY KEY,
    intersection TEXT NOT NULL,
    name TEXT NOT NULL
);

CREATE TABLE history (
    span_s INTEGER NOT NULL,
    start INTEGER NOT NULL,
    moments BLOB NOT NULL,
    PRIMARY KEY (span_s, start)
);

CREATE TABLE libraries (version INTEGER PRIMARY KEY, library BLOB NOT NULL);

CREATE TABLE zonings (version INTEGER PRIMARY KEY, zoning BLOB NOT NULL);

-- The names that operators have given.
CREATE TABLE zone_names (zone TEXT PRIMARY KEY, name TEXT NOT NULL);

CREATE TABLE events (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    type TEXT NOT NULL,
    time INTEGER NOT NULL,
    library INTEGER NOT NULL,
    zoning INTEGER NOT NULL,
    level TEXT NOT NULL,
    scope TEXT NOT NULL,
    details TEXT NOT NULL
);
CREATE INDEX events_by_level ON events (level, time);

CREATE TABLE rejections (
    sequence INTEGER PRIMARY KEY,
    place TEXT NOT NULL,
    reason TEXT NOT NULL,
    text TEXT NOT NULL
);

-- The digests of the feeds that have been replayed.
CREATE TABLE feeds (digest TEXT PRIMARY KEY);

-- Request bodies that have been acknowledged since the last checkpoint.
CREATE TABLE journal (sequence INTEGER PRIMARY KEY, arrival REAL NOT NULL, body BLOB NOT NULL);

-- Every edit that an operator has made. What they add up to is the entry `decisions`.
CREATE TABLE edits (
    sequence INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    author TEXT NOT NULL,
    summary TEXT NOT NULL,
    edit TEXT NOT NULL
);

-- Nearly all events are intersections' changes of mode, which would bury the others.
CREATE INDEX rare_events ON events (type, time) WHERE type != 'mode_changed';

-- When and where incidents bent the queues. Learning leaves this out of history.
CREATE TABLE disturbances (
    start INTEGER NOT NULL,
    head INTEGER NOT NULL,
    end INTEGER NOT NULL,
    approaches BLOB NOT NULL,
    PRIMARY KEY (start, head)
);
