"""Clients for GitHub's API and PyTorch's S3 buckets."""
