"""A table with its labels: in memory, or in batches."""
