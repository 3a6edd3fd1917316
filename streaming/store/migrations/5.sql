-- The values of ids that came and went. They have given their columns up, and are only exported.
CREATE TABLE departed (
    start INTEGER NOT NULL,
    measure TEXT NOT NULL,
    intersection TEXT NOT NULL,
    name TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (start, measure, intersection, name)
) WITHOUT ROWID;

-- How far history had come when a `library` or a `zoning` got its version.
CREATE TABLE version_times (
    kind TEXT NOT NULL,
    version INTEGER NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (kind, version)
);
