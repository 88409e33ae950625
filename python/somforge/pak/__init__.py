"""The .dat and .cod files of SOM_PAK and LVQ_PAK."""

from somforge.pak._maps import read_map, write_lvq, write_map
from somforge.pak._table import Table
from somforge.pak._text import read, write

__all__ = ["Table", "read", "read_map", "write", "write_lvq", "write_map"]
