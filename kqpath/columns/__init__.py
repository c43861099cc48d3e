"""The columns of a model: terms, their matrices on demand, centres and bandwidths."""
