"""The fitted model and its parts: all that predicts and is saved, and nothing that fits."""
