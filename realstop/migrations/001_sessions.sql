-- What the hook remembers of one client session. No turn text is kept here.
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    saved_at REAL NOT NULL,
    switched_off INTEGER NOT NULL,  -- by the prompt `realstop off`
    wrong_blocks INTEGER NOT NULL,  -- marked with the prompt `realstop wrong`
    told TEXT NOT NULL,             -- names of the notices already shown, separated by spaces
    turn TEXT NOT NULL,             -- the latest turn, which the columns below describe
    blocks INTEGER NOT NULL,
    calls_at_block INTEGER,         -- the turn's tool count at a block whose sequel is not yet known
    receipt INTEGER,                -- of the turn's last hand-back, or else of its last stop
    handed_back INTEGER NOT NULL,   -- whether that receipt is a hand-back's
    stop_key INTEGER NOT NULL,      -- a checksum of the latest stop, to know it when a second hook brings it
    by_plugin INTEGER NOT NULL
) WITHOUT ROWID;
