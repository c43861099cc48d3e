"""From the user's data to numbers: `read_table`, then `Schema.codes`, then a matrix.

The paths' matrix is a `ModelMatrix`. The estimator's is an `Encoding`, which also standardises.
"""

from .encoding import Encoding
from .factor import Factor
from .matrix import ModelMatrix
from .numeric import Numeric
from .schema import Schema
from .table import Table, read_table

__all__ = ["Encoding", "Factor", "ModelMatrix", "Numeric", "Schema", "Table", "read_table"]
