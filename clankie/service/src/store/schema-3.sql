-- An answer or a failure names its message, and is news until the owner has read it.

ALTER TABLE entries ADD COLUMN reply_to INTEGER REFERENCES messages (id);
ALTER TABLE entries ADD COLUMN unread INTEGER NOT NULL DEFAULT 0;
CREATE INDEX entries_unread ON entries (persona, id) WHERE unread;

UPDATE entries SET reply_to = turns.message
FROM (SELECT persona, turn, min(id) AS message FROM messages WHERE turn IS NOT NULL GROUP BY 1, 2) AS turns
WHERE entries.persona = turns.persona AND entries.source IN ('answer:' || turns.turn, 'end:' || turns.turn);
