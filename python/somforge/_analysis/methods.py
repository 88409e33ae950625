"""The analysis methods that `Map` inherits."""

from somforge._analysis.description import DescriptionMixin
from somforge._analysis.row_estimates import RowEstimateMixin
from somforge._analysis.unit_statistics import UnitStatisticsMixin
from somforge._analysis.voting import LabelMixin


class AnalysisMixin(UnitStatisticsMixin, RowEstimateMixin, LabelMixin, DescriptionMixin):
    """The methods of `Map` that build on its winners."""
