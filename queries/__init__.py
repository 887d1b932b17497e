"""The SQL, and the little Python that installs and runs it.

views/    the public views
storage/  private views: with ingest/store, the only code that knows how results are packed
rollups/  scripts that fill stored summaries from those views
saved/    queries with parameters, shared by the commands and the browser
"""
