"""Matplotlib figures of a map.

Each function draws on `ax`, or on a new figure that is not registered with pyplot, and returns the
figure. None reads or changes pyplot's current figure, the backend or ``rcParams``.
"""

from somforge._utils.extras import require_extra

with require_extra("plot"):
    from somforge.plot._curves import history, mesh, sweep
    from somforge.plot._glyphs import pies, sammon, spanning_tree, stars
    from somforge.plot._groups import borders, clusters, labels
    from somforge.plot._images import images
    from somforge.plot._rows import profiles, projection
    from somforge.plot._values import components, hits, umatrix, unit_values

__all__ = [
    "borders",
    "clusters",
    "components",
    "history",
    "hits",
    "images",
    "labels",
    "mesh",
    "pies",
    "profiles",
    "projection",
    "sammon",
    "spanning_tree",
    "stars",
    "sweep",
    "umatrix",
    "unit_values",
]
