-- Paths are absolute. A version is a hash followed by a mode; NULL means that there is no file.

CREATE TABLE project (root BLOB PRIMARY KEY) STRICT;

-- Large contents are files in `large/` instead, named by their hash.
CREATE TABLE contents (hash BLOB PRIMARY KEY, bytes BLOB NOT NULL) STRICT;

CREATE TABLE changes (
    id      INTEGER PRIMARY KEY,
    path    BLOB NOT NULL,
    before  BLOB,
    after   BLOB,
    member  TEXT,
    task    TEXT,
    -- Whether it is part of the run's diff: in the user's files, not undone, and not an undo.
    listed  INTEGER NOT NULL,
    -- The process that is applying it, until it has.
    pending INTEGER
) STRICT;
CREATE INDEX changes_by_path ON changes (path);
CREATE INDEX changes_pending ON changes (pending) WHERE pending IS NOT NULL;

CREATE TABLE refused (
    id      INTEGER PRIMARY KEY,
    path    BLOB NOT NULL,
    version BLOB,
    member  TEXT,
    task    TEXT,
    reason  TEXT NOT NULL
) STRICT;

CREATE TABLE shown (
    member  TEXT NOT NULL,
    path    BLOB NOT NULL,
    version BLOB,
    told    BLOB,
    read    INTEGER NOT NULL,
    PRIMARY KEY (member, path)
) STRICT, WITHOUT ROWID;

-- What a worktree and the user's tree last had in common. These paths are relative.
CREATE TABLE bases (
    member  TEXT NOT NULL,
    path    BLOB NOT NULL,
    version BLOB NOT NULL,
    PRIMARY KEY (member, path)
) STRICT, WITHOUT ROWID;

-- The worktrees that were set up to the end.
CREATE TABLE worktrees (member TEXT PRIMARY KEY) STRICT;

-- The tasks that a worktree was used for since it last landed.
CREATE TABLE unlanded (member TEXT NOT NULL, task TEXT NOT NULL, UNIQUE (member, task)) STRICT;

-- What the commands that are writing in place have changed so far, in case their host is killed.
CREATE TABLE unsettled (
    root    BLOB NOT NULL,
    path    BLOB NOT NULL,
    before  BLOB,
    after   BLOB,
    member  TEXT,
    task    TEXT,
    process INTEGER NOT NULL,
    PRIMARY KEY (root, path)
) STRICT, WITHOUT ROWID;

CREATE TABLE outputs (path BLOB NOT NULL, hash BLOB NOT NULL, PRIMARY KEY (path, hash)) STRICT;
