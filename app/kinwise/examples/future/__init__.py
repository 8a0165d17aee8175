"""Questions about the future: their target, cut-offs and labels."""
