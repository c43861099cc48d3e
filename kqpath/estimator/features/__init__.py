"""From the user's table to the finite matrix on which both models work."""

from .encoding import Features
from .factor import Factor
from .numeric import Numeric
from .table import Table, read_table

__all__ = ["Factor", "Features", "Numeric", "Table", "read_table"]
