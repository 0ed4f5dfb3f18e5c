"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from dialsumm.io.context import Context
from dialsumm.io.formats import Format
from dialsumm.io.sources import File
from dialsumm.io.tables.table import Table, TableRow
from dialsumm.limits import check_expansion

BATCH = 64  # rows
POINTER = 8  # the bytes of the smallest value, once it is read


def read(file: File, context: Context) -> Table:
    return Table(_rows(file, context))


def _rows(file: File, context: Context) -> Iterator[TableRow]:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    damage = ArrowException, ValueError, OverflowError
    with file.open() as stream, context.refusing(damage, "it is not a whole Parquet file ({})."):
        table = ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        if not len(table.schema):  # reading no columns would abort the process
            return
        # Values that share their beginnings have a size that only reading them tells.
        prefixed = any("DELTA_BYTE_ARRAY" in chunk.encodings for *_, chunk in _chunks(table))
        packed, size = stream.seek(0, 2), 0
        for more in _sizes(table, stream):
            check_expansion(size := size + more, packed, file.origin)
        size, numbers = 0, count(1)
        for batch in table.iter_batches(batch_size=1 if prefixed else BATCH, use_threads=False):
            check_expansion(size := size + batch.nbytes, packed, file.origin)
            yield from (TableRow(f"row {next(numbers)}", record) for record in batch.to_pylist())


def _chunks(table: Any) -> Iterator[tuple[int, int, Any]]:
    for group in range(table.num_row_groups):
        # Reading no rows raises for damaged metadata, on which `column` would abort the process.
        next(table.reader.iter_batches(0, [group], use_threads=False), None)
        for column in range(len(table.schema)):
            yield group, column, table.metadata.row_group(group).column(column)


def _sizes(table: Any, stream: Any) -> Iterator[int]:
    """What the values add up to, without unpacking them: a repeated one is stored only once."""
    from pyarrow.parquet import ParquetFile

    for _, column, chunk in _chunks(table):
        width = max(POINTER, table.schema.column(column).length or 0)
        yield chunk.total_uncompressed_size + chunk.num_values * width

    texts = [n for n, column in enumerate(table.schema) if column.physical_type == "BYTE_ARRAY"]
    options = {"buffer_size": 2**20, "pre_buffer": False, "arrow_extensions_enabled": False}
    indexed = ParquetFile(stream, read_dictionary=texts, **options).reader
    for group, column, chunk in _chunks(table):
        if column in texts and chunk.has_dictionary_page:
            yield from _repeats(indexed.iter_batches(1024, [group], [column], use_threads=False))


def _repeats(batches: Iterator[Any]) -> Iterator[int]:
    """The bytes that one column's indices stand for, beyond those of its dictionary."""
    import pyarrow as pa
    import pyarrow.compute as pc

    entries = None
    for batch in batches:
        values = batch.column(0)
        while values.type.num_fields:  # a list or a struct
            values = values.flatten()[0] if pa.types.is_struct(values.type) else values.values
        if not pa.types.is_dictionary(values.type) or entries not in (None, len(values.dictionary)):
            return  # its writer has gone on to store each value
        lengths = pc.binary_length(values.dictionary)
        stored = 0 if entries else pc.sum(lengths, min_count=0).as_py()
        yield pc.sum(lengths.take(values.indices), min_count=0).as_py() - stored
        entries = len(lengths) or None


PARQUET = Format(read, (".parquet",), is_dataset=True)
