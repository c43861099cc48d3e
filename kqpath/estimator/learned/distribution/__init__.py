"""Learning the scale and the shape, from the location's held-out errors."""
