"""A table of features, and some facts about it, as the bytes of an Arrow file."""

import json
from typing import Any

import pyarrow as pa

_METADATA_KEY = b"orthoscribe"


def table_to_bytes(table: pa.Table, facts: dict[str, Any]) -> bytes:
    """Return a compressed Arrow file of the table, with the `facts` as JSON in its metadata."""
    table = table.replace_schema_metadata({_METADATA_KEY: json.dumps(facts)})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write(table)
    return bytes(sink.getvalue())


def table_from_bytes(content: bytes) -> tuple[pa.Table, dict[str, Any]]:
    """Return the table and the facts from which `table_to_bytes` made these bytes."""
    table = pa.ipc.open_file(content).read_all()
    return table.replace_schema_metadata(), json.loads(table.schema.metadata[_METADATA_KEY])
