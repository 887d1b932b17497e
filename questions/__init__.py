"""The questions. Each is one function from a Scope to an Answer, which a command, a page and Python all call."""
