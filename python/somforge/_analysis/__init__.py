"""Analysis of a trained map."""
