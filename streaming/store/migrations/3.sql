-- A column is an approach and a measure. Its number is its place in that measure's history, and for
-- the site's own measure in every library too.
CREATE TABLE columns (
    measure TEXT NOT NULL,
    number INTEGER NOT NULL,
    intersection TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (measure, number)
);
INSERT INTO columns
SELECT (SELECT json_extract(CAST(value AS TEXT), '$.measure') FROM entries WHERE key = 'site'), *
FROM approaches;

-- What each column measured in each row of history, and which readings stand behind that.
CREATE TABLE measured (
    measure TEXT NOT NULL,
    span_s INTEGER NOT NULL,
    start INTEGER NOT NULL,
    cells BLOB NOT NULL,
    PRIMARY KEY (measure, span_s, start)
);

-- Live readings: those of open ticks, and the latest of the others. They are kept by the ten seconds
-- in which they fall, and name their columns by the numbers in `live_columns`.
CREATE TABLE readings (sequence INTEGER PRIMARY KEY, slot INTEGER NOT NULL, samples BLOB NOT NULL);
CREATE INDEX readings_by_slot ON readings (slot);
CREATE TABLE live_columns (
    number INTEGER PRIMARY KEY,
    intersection TEXT NOT NULL,
    name TEXT NOT NULL,
    measure TEXT NOT NULL
);

-- Rejected readings that have yet to be published.
CREATE TABLE dead_letters (
    sequence INTEGER PRIMARY KEY,
    partition INTEGER NOT NULL,
    offset INTEGER NOT NULL,
    reason TEXT NOT NULL,
    key BLOB,
    value BLOB
);

-- What a replay or a simulation had announced for times still to come when the site went live.
CREATE TABLE events_set_aside (sequence, type, time, library, zoning, level, scope, details);
