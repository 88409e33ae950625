"""A figure of the manual, from 178 wines of three cultivars (Forina et al.; UCI, CC BY 4.0)."""

from matplotlib.figure import Figure
from sklearn.datasets import load_wine

import somforge as sf
from somforge import plot

wine = load_wine(as_frame=True)
X, cultivar = wine.data, wine.target.map(dict(enumerate("ABC")))
som = sf.train(X, sf.Grid(8, 8), feature_scale="standard").with_labels(X, cultivar)
clusters = som.clusters(3)

figure = Figure((11, 2.5), layout="constrained")
axes = figure.subplots(1, 4)
plot.umatrix(som, ax=axes[0])
plot.labels(som, ax=axes[1])
axes[1].set_title("Cultivars, and 3 clusters")
plot.components(som, ["alcohol", "flavanoids"], ax=axes[2:])
for ax in axes[1:]:
    plot.borders(som, clusters, ax=ax)
figure.savefig("wine.png", dpi=110)
