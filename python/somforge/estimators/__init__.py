"""scikit-learn estimators. Each works with no arguments, and keeps its `Map` in ``map_``."""

from somforge._utils.extras import require_extra

with require_extra("sklearn"):
    from somforge.estimators._imputer import SOMImputer
    from somforge.estimators._lvq import LVQClassifier
    from somforge.estimators._outliers import SOMOutlierDetector
    from somforge.estimators._som import SOM
    from somforge.estimators._supervised import SOMClassifier, SOMRegressor

__all__ = [
    "SOM",
    "LVQClassifier",
    "SOMClassifier",
    "SOMImputer",
    "SOMOutlierDetector",
    "SOMRegressor",
]
