"""From the user's data to numbers: `read_table`, then `Schema.codes`, then `Encoding.encode`."""

from .encoding import Encoding
from .factor import Factor
from .numeric import Numeric
from .schema import Schema
from .table import Table, read_table

__all__ = ["Encoding", "Factor", "Numeric", "Schema", "Table", "read_table"]
