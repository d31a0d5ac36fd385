"""What a preset chooses, by rules and by pilot runs. The result is a plan."""
