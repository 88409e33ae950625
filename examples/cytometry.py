"""Cell populations from cytometry, as FlowSOM finds them: a map, then clusters of its units.

DATA is a CSV file of ion counts with a column for each marker and an optional `sample` column. The
default is the BCR-XL experiment of Bodenmiller et al. (2012), in the data directory. With it, the
example also compares clusters with the manual gates of Van Gassen et al. (2015).
"""

from pathlib import Path

import numpy as np
import pandas as pd
from example_files import choose_files
from matplotlib.figure import Figure

import somforge as sf
from somforge import plot

GATING_MARKERS = ["CD8", "TCRyd", "TCRb", "NK1/1", "CD4", "CD19", "CD3"]
LINEAGE_MARKER_COUNT = 10


def compare_with_gates(path: Path) -> None:
    """Print how many cells of each manual gate fall in each cluster."""
    data = np.load(path)
    cells = pd.DataFrame(data["X"], columns=data["columns"])[GATING_MARKERS]
    gates = data["label_names"][data["y"]]
    clusters = sf.train(cells).predict_clusters(cells, len(data["label_names"]))
    counts = pd.crosstab(gates, clusters, rownames=["gate"], colnames=["cluster"])
    gated = counts.drop(index="Unlabeled")
    print(counts.to_string())
    purity = gated.max().sum() / gated.to_numpy().sum()
    print(f"Gated cells in their cluster's majority gate: {purity:.1%}\n")


def read_cells(path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the ion counts of the markers to cluster, and the sample of each cell."""
    if path.suffix != ".npz":
        cells = pd.read_csv(path)
        samples = cells.pop("sample").astype(str) if "sample" in cells else ["all"] * len(cells)
        return cells, np.asarray(samples)
    data = np.load(path)
    cells = pd.DataFrame(data["X"], columns=data["columns"]).iloc[:, :LINEAGE_MARKER_COUNT]
    conditions = pd.Series(data["label_names"][data["y"]])
    return cells, (conditions + " " + data["patient"].astype(str)).to_numpy()


data_path, figure_path = choose_files(__doc__, "cytof_bcrxl.npz", "cytometry.png")
if (gates_path := data_path.with_name("flow_68983.npz")).exists():
    compare_with_gates(gates_path)

cells, samples = read_cells(data_path)
cells = np.arcsinh(cells / 5)  # The usual transform of ion counts.
som = sf.train(cells, sf.Grid(20, 20))
clusters = som.predict_clusters(cells, 20)
has_values = clusters >= 0
medians = cells[has_values].groupby(clusters[has_values]).median()
abundances = 100 * pd.crosstab(
    clusters[has_values],
    samples[has_values],
    rownames=["cluster"],
    colnames=["% of sample"],
    normalize="columns",
)
print(abundances.T.round(1).to_string())

figure = Figure((18, 6), layout="constrained")
map_axes, *table_axes = figure.subplots(1, 3)
plot.clusters(som, som.clusters(20), ax=map_axes)
tables = [
    (medians, "Median markers", "arcsinh(count / 5)"),
    (abundances, "Abundance per sample", "% of the sample's cells"),
]
for axes, (table, title, label) in zip(table_axes, tables, strict=True):
    figure.colorbar(axes.imshow(table, aspect="auto", cmap="magma"), label=label)
    axes.set_xticks(range(table.shape[1]), table.columns, rotation=90, parse_math=False)
    axes.set_yticks(range(len(table)), table.index)
    axes.set(title=title, ylabel="cluster")
figure.savefig(figure_path)
