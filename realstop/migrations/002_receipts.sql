-- One row for each judged stop. It holds none of the turn's words, and never expires.
CREATE TABLE receipts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, since exports and lessons name it
    time REAL NOT NULL,                    -- seconds since the epoch
    version TEXT NOT NULL,                 -- of RealStop, whose rules gave the verdict
    client TEXT NOT NULL,
    session TEXT NOT NULL,
    project TEXT NOT NULL,
    judge TEXT NOT NULL,
    pack TEXT,                             -- pack, raw and threshold are set where a model scored the stop
    raw REAL,
    p REAL NOT NULL,
    threshold REAL,
    strength TEXT NOT NULL,
    block_optional_offers INTEGER NOT NULL,
    gate TEXT,
    rule TEXT,
    category TEXT,
    reason TEXT NOT NULL,
    outcome TEXT NOT NULL,                 -- allowed; or, by the mode, blocked, warned or shadowed
    latency_ms REAL NOT NULL,
    tool_count INTEGER NOT NULL,
    state_digest TEXT NOT NULL,            -- of the redacted row, whether or not it was kept
    redacted INTEGER NOT NULL,             -- whether that row differs from the one that was judged
    calls_after INTEGER,                   -- tool calls between a block and the next stop, once known
    mark TEXT CHECK (mark IN ('right', 'wrong')),  -- the owner's word on the verdict
    marked_at REAL
);
CREATE INDEX receipts_marked ON receipts (marked_at) WHERE mark IS NOT NULL;

-- The turn as it was judged, less its secrets. The row is deleted when its text expires.
CREATE TABLE receipt_texts (
    receipt INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    padding BLOB,  -- zeros, which push the text onto pages of its own: see receipts/record.py
    request TEXT NOT NULL,
    reply TEXT NOT NULL,
    quote TEXT NOT NULL,
    context TEXT NOT NULL  -- the rest of the Stop's row, as JSON
);
CREATE INDEX receipt_texts_time ON receipt_texts (time);
