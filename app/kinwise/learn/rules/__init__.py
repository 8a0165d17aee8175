"""The best rule on one attribute: what a model must beat to be worth having."""
