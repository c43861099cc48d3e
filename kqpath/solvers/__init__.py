"""The path solvers, in the two folders, and the start, log and statuses that they share."""
