"""Learning the map between y and the latent response."""
