"""What follows a path. The folders hold the steps, and this level what they share."""
