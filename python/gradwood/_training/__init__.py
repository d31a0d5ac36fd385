"""Parameters, presets and the loop over rounds."""
