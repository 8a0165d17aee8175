"""scikit-learn estimators for single tables, on the learners that the service runs."""
