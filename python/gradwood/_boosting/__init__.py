"""Boosted trees, by a plan that is already made."""
