"""Gather what the report and the digest say. reports/ lays it out."""
