"""A map of documents, with each region labeled by its most distinctive terms.

DATA is a text file with one document per line. The default is the term counts of Classic3 (3,891
abstracts from Cornell's SMART collections), in the data directory.
"""

import numpy as np
from example_files import choose_files
from matplotlib.figure import Figure
from scipy.sparse import load_npz
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

import somforge as sf
from somforge import plot

data_path, figure_path = choose_files(__doc__, "classic3.npz", "documents.png")
if data_path.suffix == ".npz":
    counts, terms = (
        load_npz(data_path),
        np.load(data_path.with_stem(f"{data_path.stem}_labels"))["terms"],
    )
else:
    vectorizer = CountVectorizer(stop_words="english", max_features=5000)
    counts = vectorizer.fit_transform(data_path.read_text("utf-8").splitlines())
    terms = vectorizer.get_feature_names_out()
documents = TfidfTransformer().fit_transform(counts).astype(np.float32)

som = sf.train(documents, sf.Grid(12, 14), metric="cosine")
clusters = som.clusters(12)
topics = []
for cluster in range(12):
    excess = som.codebook[clusters == cluster].mean(axis=0) - som.codebook.mean(axis=0)
    topics.append(" ".join(terms[np.argsort(-excess)[:2]]))
print("\n".join(topics))

figure = Figure((13, 4.5), layout="constrained")
left, right = figure.subplots(1, 2)
plot.hits(som, documents, ax=left)
plot.labels(som, np.array(topics)[clusters], ax=right)
for ax in (left, right):
    plot.borders(som, clusters, ax=ax)
right.set_title("Topics")
figure.savefig(figure_path)
