"""What went wrong in a run, and the setting to change."""
