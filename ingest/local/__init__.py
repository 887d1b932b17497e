"""Bring reports and logs from disk."""
