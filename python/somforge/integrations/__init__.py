"""Results in other libraries' containers: AnnData, xarray and the flowsom package.

Each library is imported on first use. `FlowSOMModel` requires flowsom.
"""

from typing import Any

from somforge.integrations._anndata import annotate_anndata, load_from_anndata
from somforge.integrations._xarray import codebook_to_xarray

__all__ = ["annotate_anndata", "codebook_to_xarray", "load_from_anndata"]


def __getattr__(name: str) -> Any:
    if name == "FlowSOMModel":
        from somforge.integrations._flowsom import FlowSOMModel

        return FlowSOMModel
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
