"""Test times and shard plans."""

LIMIT_MINUTES = 270  # of the test step, in PyTorch's ROCm workflow
MAX_SHARDS = 1000
