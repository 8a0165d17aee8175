"""A question whose answer is a list of items: its plan, its events, and the trials that it is learnt from."""
