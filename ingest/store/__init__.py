"""The only code that writes test results to the database."""
