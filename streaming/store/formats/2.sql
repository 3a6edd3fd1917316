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
