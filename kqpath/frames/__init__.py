"""From the user's data to numbers: `read_table`, then `Schema.codes`, then a matrix.

The paths get theirs from a `FeatureCoding`. An `Encoding` also standardises and fills gaps.
"""

from .coding import FeatureCoding
from .encoding import Encoding
from .factor import Factor
from .numeric import Numeric
from .schema import Schema
from .table import Table, read_table

__all__ = ["Encoding", "Factor", "FeatureCoding", "Numeric", "Schema", "Table", "read_table"]
