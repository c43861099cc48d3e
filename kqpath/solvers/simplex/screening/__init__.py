"""Working sets: pivots on the rows and columns that are near their next event, and no others."""
