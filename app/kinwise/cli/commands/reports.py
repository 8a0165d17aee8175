"""`held-out` and `groups`."""

COMMANDS = ()
