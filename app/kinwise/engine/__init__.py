"""Forests, profiles, encoding, kernels, distances and similarities. No SQL, no HTTP."""
