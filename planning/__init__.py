"""Test times and shard plans."""
