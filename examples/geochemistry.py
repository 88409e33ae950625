"""Soil chemistry with missing values. The map trains on the observed values, without imputation.

DATA is a CSV file with a column for each element. The default is the C-horizon of the Kola Project
(Reimann et al. 2008), in the data directory. Its missing values are below the detection limit, so
the map, which is trained on the detected ones, would overestimate them.
"""

import numpy as np
import pandas as pd
from example_files import choose_files
from matplotlib.figure import Figure

import somforge as sf
from somforge import plot

SITE_COLUMNS = ["*ID", "XCOO", "YCOO", "ELEV", "*COUN", "*ASP", "TOPC", "LITO"]

data_path, figure_path = choose_files(__doc__, "kola_chorizon.csv", "geochemistry.png")
assays = pd.read_csv(data_path).drop(columns=SITE_COLUMNS, errors="ignore")
assays = assays.astype(float)  # Raises ValueError for a non-numeric cell.
assays = assays.loc[:, assays.nunique() > 10]  # Drops rarely detected elements.
logs = np.log10(assays.where(assays > 0))  # Concentrations span orders of magnitude.

som = sf.train(logs, sf.Grid(10, 12), feature_scale="standard")
clusters = som.clusters(6)
print(f"{logs.isna().sum().sum():,} missing; QE and TE: {np.round(som.errors(logs), 3)}")

figure = Figure((13, 6), layout="constrained")
axes = figure.subplots(2, 3).ravel()
plot.umatrix(som, ax=axes[0])
plot.clusters(som, clusters, ax=axes[1])
missing_percent = som.unit_means(logs, 100 * logs.isna().mean(axis=1))
plot.unit_values(
    som, missing_percent, title="Missing", label="% of a sample's values", cmap="Reds", ax=axes[2]
)
# The three elements with the highest ratio of codebook deviation to data deviation.
deviation_ratio = pd.Series(som.codebook.std(axis=0), logs.columns) / logs.std()
for name, ax in zip(
    deviation_ratio[logs.notna().mean() > 0.9].nlargest(3).index, axes[3:], strict=False
):
    values = 10 ** som.codebook[:, logs.columns.get_loc(name)]
    plot.unit_values(som, values, title=name, ax=ax)
    plot.borders(som, clusters, colors="white", ax=ax)
figure.savefig(figure_path)
