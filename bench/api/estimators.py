"""The scikit-learn estimators. A peer predicts from the same number of prototypes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from bench.api import training
from bench.api.analysis import prepare_knn_imputer
from bench.api.cases import Case, Feature, Prepare
from bench.common.timing import Call
from somforge.estimators import SOM, LVQClassifier, SOMClassifier, SOMImputer, SOMRegressor

FIT_ROW_COUNT = 5000

make_estimator_feature = partial(Feature, interface="estimators")


def make_estimator(estimator_type: type, case: Case) -> Any:
    return estimator_type(
        case.grid.units if estimator_type is LVQClassifier else case.grid, random_state=0
    )


def make_fit_feature(
    estimator_type: type,
    peer: str = "fastersom",
    prepare_peer: Prepare = training.prepare_fastersom,
) -> Feature:
    name = f"{estimator_type.__name__}.fit"
    return make_estimator_feature(
        name,
        lambda case: partial(make_estimator(estimator_type, case).fit, case.X, case.y),
        peer,
        prepare_peer,
    )


def make_query_feature(
    estimator_type: type, method: str, peer: str, prepare_peer: Prepare
) -> Feature:
    def prepare_call(case: Case) -> Call:
        model = make_estimator(estimator_type, case).fit(
            case.X[:FIT_ROW_COUNT], case.y[:FIT_ROW_COUNT]
        )
        return partial(
            getattr(model, method), case.X_missing if estimator_type is SOMImputer else case.X
        )

    return make_estimator_feature(
        f"{estimator_type.__name__}.{method}", prepare_call, peer, prepare_peer
    )


def wrap_kmeans(method: str) -> Prepare:
    def prepare_call(case: Case) -> Call:
        model = KMeans(case.grid.units, init=case.codebook, max_iter=1).fit(case.codebook)
        return partial(getattr(model, method), case.X)

    return prepare_call


def wrap_neighbors(make_model: Callable[[], Any]) -> Prepare:
    return lambda case: partial(make_model().fit(*training.get_lvq_arrays(case)).predict, case.X)


ESTIMATORS = [
    make_fit_feature(SOM),
    make_estimator_feature(
        "SOM.partial_fit",
        lambda case: training.prepare_streamed(case, partial(make_estimator, SOM, case)),
        "MiniBatchKMeans",
        training.prepare_minibatch_kmeans,
    ),
    *(
        make_query_feature(SOM, name, "KMeans", wrap_kmeans(name))
        for name in ("predict", "transform", "score")
    ),
    make_fit_feature(SOMClassifier),
    make_query_feature(
        SOMClassifier,
        "predict",
        "KNeighbors",
        wrap_neighbors(partial(KNeighborsClassifier, weights="distance")),
    ),
    make_fit_feature(SOMRegressor),
    make_query_feature(
        SOMRegressor,
        "predict",
        "KNeighbors",
        wrap_neighbors(partial(KNeighborsRegressor, weights="distance")),
    ),
    make_fit_feature(SOMImputer),
    make_query_feature(SOMImputer, "transform", "KNNImputer", prepare_knn_imputer),
    make_fit_feature(LVQClassifier, "NumPy", training.prepare_numpy_lvq),
    make_query_feature(
        LVQClassifier, "predict", "KNeighbors", wrap_neighbors(partial(KNeighborsClassifier, 1))
    ),
]
