"""SQL that SQLite and Postgres both accept."""
