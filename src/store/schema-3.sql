-- The rest of a run's row in the inbox, as JSON. No journal has this length, so each run is read again.
ALTER TABLE runs ADD COLUMN details TEXT;
UPDATE runs SET journal_bytes = -1;
