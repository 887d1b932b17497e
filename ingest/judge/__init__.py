"""The rules, as pure functions: which jobs count, what was lost, and each test's verdict."""
