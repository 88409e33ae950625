"""The scikit-learn checks that the estimators are expected to fail."""

# The two that scikit-learn's own KMeans declares.
EXPECTED_FAILURES = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "sample_weight is not equivalent to removing/repeating samples.",
)
