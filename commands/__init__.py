"""The commands: arguments in, one call out. Each imports what it needs when it runs, to start quickly."""
