"""Parameters: what a user may pass, and the typed values that a fit works with."""
