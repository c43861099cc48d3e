"""Blocks of columns, of which the regressions for the location and the scale are made."""
