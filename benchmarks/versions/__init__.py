"""The paths of this tree beside those of another version of kqpath."""
