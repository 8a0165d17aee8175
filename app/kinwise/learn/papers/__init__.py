"""The two papers' algorithms: SNN and LFW-RNPC."""
