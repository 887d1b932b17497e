"""Lay an answer out as a document, and write that for a terminal, or as Markdown, HTML, CSV or JSON."""
