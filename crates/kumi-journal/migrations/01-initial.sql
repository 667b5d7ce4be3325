-- How the team was launched. The latest row holds.
CREATE TABLE charters (
    seq INTEGER PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

-- Replaying these in order rebuilds the team.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

-- Tools and shared system text, stored once however many conversations begin with them.
CREATE TABLE prefixes (
    hash BLOB PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

-- The members' conversations. An entry with a prefix starts a new one.
CREATE TABLE entries (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    member TEXT NOT NULL,
    prefix BLOB REFERENCES prefixes,
    body TEXT NOT NULL
) STRICT;

CREATE INDEX entries_by_member ON entries (member, seq);
