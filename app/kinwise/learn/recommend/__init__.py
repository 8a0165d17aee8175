"""Which items a row will choose: candidates from a few sources, ranked by boosted trees."""
