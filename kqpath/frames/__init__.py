"""From the user's data to numbers: `read_table`, then `Schema.codes`, then a matrix.

An `Encoding` makes every such matrix. The estimator learns one that standardises and fills gaps,
and the paths' `FeatureCoding` holds one that leaves numbers as they are.
"""

from .coding import FeatureCoding
from .encoding import Encoding
from .factor import Factor
from .numeric import Numeric
from .schema import Schema
from .table import Table, read_table

__all__ = ["Encoding", "Factor", "FeatureCoding", "Numeric", "Schema", "Table", "read_table"]
