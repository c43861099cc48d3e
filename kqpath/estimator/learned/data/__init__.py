"""The training rows, in the form that the fit reads."""
