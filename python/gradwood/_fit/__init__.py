"""What every kind of fit shares: the task, validation, and the loop over rounds."""
