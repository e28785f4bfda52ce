"""What the table functions take."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias


class ArrowStream(Protocol):
    """A table of pyarrow, Polars, DuckDB, pandas or any other library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


TableLike: TypeAlias = ArrowStream | Mapping[str, Any] | Sequence[Mapping[str, Any]]
