"""The commands: arguments in, one call out. app.py names them. Each imports what it needs when it runs, to start quickly."""
