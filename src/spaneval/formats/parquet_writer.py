"""Writing our own records as Parquet."""

from pathlib import Path

from spaneval.adapters.export import VERSION_KEY, as_table
from spaneval.formats.writing import Writer
from spaneval.support.files import AnyPath, check_writable, other_kind


class ParquetWriter(Writer):
    name, suffixes, keeps_all = "parquet", (".parquet",), True

    @classmethod
    def check_replaceable(cls, path: AnyPath) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        check_writable(path)
        if Path(path).exists() and Path(path).stat().st_size:
            try:
                names = pq.read_schema(path).names
            except (pa.ArrowException, OSError):
                names = []
            if VERSION_KEY not in names:
                raise other_kind(path, "a Parquet file that spaneval wrote")

    def save(self, path: Path) -> None:
        import pyarrow.parquet as pq

        pq.write_table(as_table(self.records), path)
