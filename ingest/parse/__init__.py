"""Bytes to records. Nothing here touches the network or the database."""
