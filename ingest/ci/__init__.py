"""Bring a commit's results from GitHub and S3."""
