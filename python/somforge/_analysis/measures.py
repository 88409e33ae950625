"""Quality measures of a map."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from numpy.typing import ArrayLike

from somforge import _core
from somforge._data.names import FeatureNames
from somforge._data.sources import as_array_source, as_source
from somforge._neighborhoods import Neighborhood, to_native_neighborhood
from somforge._utils.arguments import check_integer, check_real, resolve_seed, resolve_thread_count

_DISTORTION_DEFAULTS = _core.DistortionOptions()
_QUALITY_DEFAULTS = _core.QualityOptions()


@dataclass(frozen=True)
class Quality:
    """Quality measures of a map on one data set. An undefined measure is NaN.

    Attributes
    ----------
    quantization_error : float
        Mean distance from a row to its winner.
    topographic_error : float
        Fraction of rows whose two nearest units are not adjacent.
    explained_variance : float
        1 - (mean squared distance to the winner) / (mean squared distance to the mean row).
    combined_error : float
        The quantization error, plus the mean shortest path along adjacent units from the winner to
        the second winner (Kaski and Lagus).
    trustworthiness : float
        In [0, 1]. It is 1 if rows that are near on the grid are also near in the data.
    continuity : float
        In [0, 1]. It is 1 if rows that are near in the data are also near on the grid.
    empty_unit_fraction : float
        Fraction of units that win none of the rows.
    baseline_error : float
        Quantization error of a single unit at the mean row: the scale of the other two distances.
    """

    quantization_error: float
    topographic_error: float
    explained_variance: float
    combined_error: float
    trustworthiness: float
    continuity: float
    empty_unit_fraction: float
    baseline_error: float

    @classmethod
    def _from_native(cls, native: _core.Quality) -> Quality:
        return cls(*(getattr(native, field.name) for field in fields(cls)))


class QualityMixin:
    """The quality measures of `Map`."""

    _native: _core.Map
    _feature_names: FeatureNames | None

    def evaluate_quality(
        self,
        X: Any,
        *,
        n_neighbors: int = _QUALITY_DEFAULTS.neighbor_count,
        sample_size: int = _QUALITY_DEFAULTS.neighbor_sample_size,
        sample_weight: ArrayLike | None = None,
        value_weight: Any = None,
        seed: int | None = 0,
        n_threads: int | None = None,
    ) -> Quality:
        """Compute the quality measures of the map on `X`, in three passes.

        On the training rows they are optimistic. Use other rows, or `somforge.cross_validate`.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        n_neighbors : int, default=10
            Neighborhood size of trustworthiness and continuity. It is limited to less than half the
            rows.
        sample_size : int, default=2000
            Maximum number of rows for trustworthiness and continuity, whose time is quadratic in
            it. 0 skips them.
        sample_weight : array-like of shape (n_rows,), optional
            Nonnegative weight of each row. By default every row has weight 1.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        seed : int or None, default=0
            Random seed. Equal seeds give bitwise-identical results, and None draws a new seed.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        Quality
            The measures. Above 20,000 rows, the combined error's mean path is that of a sample.

        Examples
        --------
        >>> import somforge as sf
        >>> som = sf.Map(sf.Grid(1, 2), [[0.0], [10.0]])
        >>> quality = som.evaluate_quality([[-1], [1], [9], [11]])
        >>> quality.quantization_error, quality.combined_error, round(quality.explained_variance, 3)
        (1.0, 11.0, 0.962)
        """
        options = _core.QualityOptions(
            neighbor_count=check_integer(n_neighbors, "n_neighbors"),
            neighbor_sample_size=check_integer(sample_size, "sample_size"),
            seed=resolve_seed(seed),
        )
        source = as_source(X, sample_weight, self._feature_names, value_weight=value_weight)
        thread_count = resolve_thread_count(n_threads)
        native = _core.evaluate_quality(self._native, source, options, thread_count)
        return Quality._from_native(native)

    def distortion(
        self,
        X: Any,
        radius: float = _DISTORTION_DEFAULTS.radius,
        neighborhood: Neighborhood | None = None,
        *,
        squared: bool = False,
        average: bool = False,
        sample_weight: ArrayLike | None = None,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> float:
        """Compute the sum over rows and units of h(winner, unit) times their distance.

        ``squared=True, average=True`` gives SOM_PAK's ``qerror -qetype 1``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, in memory or in a memory map. NaN marks a missing value.
        radius : float, default=1
            Neighborhood radius.
        neighborhood : Gaussian, Bubble or Asymmetric, optional
            Neighborhood function, by default ``Gaussian()``.
        squared : bool, default=False
            Whether to square each distance.
        average : bool, default=False
            Whether to divide by the total weight of the rows.
        sample_weight : array-like of shape (n_rows,), optional
            Nonnegative weight of each row. By default every row has weight 1.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        float
            The distortion.
        """
        return _core.distortion(
            self._native,
            as_array_source(X, sample_weight, self._feature_names, value_weight=value_weight),
            _core.DistortionOptions(
                radius=check_real(radius, "radius"),
                neighborhood=to_native_neighborhood(neighborhood),
                squared=bool(squared),
                average=bool(average),
            ),
            resolve_thread_count(n_threads),
        )

    def topographic_product(self, *, n_threads: int | None = None) -> float:
        """Compute Bauer and Pawelzik's topographic product.

        Parameters
        ----------
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        float
            0 if the grid and the codebook rank neighbors equally. Negative if the data has more
            dimensions than the grid, and positive if it has fewer.

        Raises
        ------
        ValueError
            If two units have equal vectors, which makes the product undefined.
        """
        return _core.topographic_product(self._native, resolve_thread_count(n_threads))

    def self_intersections(self, *, n_threads: int | None = None) -> int:
        """Count the self-intersections of a map with two features.

        Parameters
        ----------
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        int
            Number of pairs of lattice triangles that intersect and share no unit.
        """
        return _core.self_intersections(self._native, resolve_thread_count(n_threads))
