"""What is red, by cause: since when, whose it is, and on which machine."""
