-- A stop, and the owner's word on it. It keeps its own redacted copy of the turn, and never expires.
CREATE TABLE lessons (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, so the ids say what a head was fitted to
    time REAL NOT NULL,                    -- seconds since the epoch
    sitting REAL NOT NULL,                 -- when the run of `learn` that kept it began
    turn TEXT NOT NULL UNIQUE,             -- a digest that is the same from a transcript and from a receipt
    hand_back INTEGER NOT NULL,
    padding BLOB,                          -- as in receipt_texts
    state TEXT NOT NULL                    -- the Stop's row, as JSON
);

-- Turns that the owner skipped. `learn` asks about them last.
CREATE TABLE skipped_turns (turn TEXT PRIMARY KEY) WITHOUT ROWID;

-- What a pack makes of each lesson and each row of the guard set. It can all be computed again.
CREATE TABLE vectors (
    pack TEXT NOT NULL,
    reader TEXT NOT NULL,  -- the pack's digest and RealStop's version
    stop TEXT NOT NULL,    -- a digest of the row
    vector BLOB NOT NULL,  -- float32, little-endian
    PRIMARY KEY (stop, pack)
);
