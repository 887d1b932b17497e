"""What every layer shares: statuses, errors, a test's name, safe writes, messages and progress."""
