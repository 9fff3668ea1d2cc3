"""A table of features, and some facts about it, as the bytes of an Arrow file."""

import json
from typing import Any

import pyarrow as pa

_FACTS = b"orthoscribe"


def packed(table: pa.Table, facts: dict[str, Any]) -> bytes:
    table, sink = table.replace_schema_metadata({_FACTS: json.dumps(facts)}), pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write(table)
    return bytes(sink.getvalue())


def unpacked(content: bytes) -> tuple[pa.Table, dict[str, Any]]:
    table = pa.ipc.open_file(content).read_all()
    return table.replace_schema_metadata(), json.loads(table.schema.metadata[_FACTS])
