-- The network's closed windows. Their features are read off the rows of history, which late readings
-- can still mend.
CREATE TABLE windows (end INTEGER PRIMARY KEY, start INTEGER NOT NULL);
