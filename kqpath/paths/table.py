"""A dict of columns that prints as a table."""

import numpy as np

_PRINTED_ROWS = 40


class ColumnTable(dict[str, np.ndarray]):
    """Arrays of one length, by name. Any data frame library takes it as it is."""

    def __repr__(self) -> str:
        count = len(next(iter(self.values()), ()))
        shown = np.arange(count)
        if is_cut := count > _PRINTED_ROWS:
            shown = np.append(shown[: _PRINTED_ROWS - 5], shown[-5:])
        columns = [_aligned(name, values[shown]) for name, values in self.items()]
        lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
        if is_cut:
            lines.insert(-5, f"... {count:,} rows in all")
        return "\n".join(lines)


def _aligned(name: str, values: np.ndarray) -> list[str]:
    style = ".6g" if values.dtype.kind == "f" else ""
    cells = [name, *(format(value, style) for value in values.tolist())]
    pad = str.rjust if values.dtype.kind in "if" else str.ljust
    return [pad(cell, max(map(len, cells))) for cell in cells]
