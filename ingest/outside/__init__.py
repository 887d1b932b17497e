"""One GitHub Actions run of any repository, stored as an import."""
