"""The questions about a commit's gaps: which, whose, where in the source, and what to fix first."""
