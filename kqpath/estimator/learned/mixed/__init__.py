"""The linear mixed model that fits a formula, and what it gives rows that are left out."""
