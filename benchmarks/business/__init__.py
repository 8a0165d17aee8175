"""The default algorithm against a hand-built pipeline, on business data with one split each: accuracy and cost."""
