"""The Datasette plugin and its pages."""
