"""The SQL, and the database that it runs in: its connection, schema and migrations."""
