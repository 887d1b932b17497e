"""Rows to terminal tables, JSON, CSV and Markdown."""
