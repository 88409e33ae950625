"""The errors of `train` and `refine` on held-out rows, compared with other libraries' defaults."""
