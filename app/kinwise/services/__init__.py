"""What each request does. Usable with no server."""
