"""Learning the centre of the latent response."""
