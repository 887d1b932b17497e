"""Measurements on synthetic data. docs/performance.md has the figures."""
