"""Work out what Python source would do, without running it."""
