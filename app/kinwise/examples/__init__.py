"""From a question to its examples: the plan, the targets, and the rows that each example may see."""
