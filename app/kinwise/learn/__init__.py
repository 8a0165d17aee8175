"""The algorithms behind one protocol, with calibration, folds and metrics."""
