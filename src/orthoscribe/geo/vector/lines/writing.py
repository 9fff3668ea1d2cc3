"""Lines in any format that can hold them, and road networks as routing tools expect them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import shapely

from orthoscribe.files import writing_to
from orthoscribe.geo.vector.files import NewLayer, write_layer
from orthoscribe.geo.vector.formats import check_line_format, is_exchange, layer_name
from orthoscribe.geo.vector.lines.exchange import write_exchange
from orthoscribe.geo.vector.lines.nodes import Nodes, NodeTable, node_table
from orthoscribe.geo.vector.styles import Style
from orthoscribe.geo.vector.writing import SHAPE_COLUMN, FeatureBatch, new_layer, write_batches

_NO_NODES = Nodes(np.empty(0, np.int64), np.empty((0, 2)), np.empty(0, np.int32))


def write_lines(
    path: Path, parts: Iterable[FeatureBatch], crs: str | None, *, overwrite: bool, style: Style | None = None
) -> None:
    """Write lines in the format that the suffix names, holding one part at a time. There must be at least one."""
    check_line_format(path)
    if is_exchange(path):
        write_exchange(path, parts, crs, overwrite=overwrite)
    else:
        write_batches(path, parts, "LineString", crs, overwrite=overwrite, style=style)


def network_files(path: Path) -> list[Path]:
    """Return the files that `write_network` makes: `path`, and then NAME-nodes if the format has only one layer."""
    check_line_format(path)
    if path.suffix.lower() == ".gpkg" or is_exchange(path):
        return [path]
    return [path, path.with_stem(f"{path.stem}-nodes")]


def write_network(path: Path, parts: Iterable[FeatureBatch], crs: str | None, *, overwrite: bool) -> None:
    """Write lines that meet only at their ends, each with the ids of the nodes that it leads `from` and `to`.

    The nodes are points with an `id` and a `degree`. They go to the layer NAME_nodes of a GeoPackage, and otherwise to
    the second of the `network_files`. The exchange formats have no layer of them.
    """
    with writing_to(path), node_table() as nodes:
        edges = (_with_node_ids(rows, nodes) for rows in parts)
        if path.suffix.lower() == ".gpkg":
            points = NewLayer(
                f"{layer_name(path.stem, path)}_nodes",
                _node_rows(_NO_NODES).batch().schema,
                (_node_rows(batch).batch() for batch in nodes.batches()),  # which are known only after the edges
                SHAPE_COLUMN,
                "Point",
                crs,
                qml=Style("#ffffff").qml("Point"),
            )
            write_layer(path, new_layer(path, edges, "LineString", crs), points, overwrite=overwrite)
            return
        write_lines(path, edges, crs, overwrite=overwrite)
        for nodes_path in network_files(path)[1:]:
            write_batches(nodes_path, map(_node_rows, nodes.batches()), "Point", crs, overwrite=overwrite)


def _with_node_ids(rows: FeatureBatch, nodes: NodeTable) -> FeatureBatch:
    ends = shapely.get_point(shapely.from_wkb(rows.wkb)[:, None], [0, -1])
    starts, finishes = nodes.add(shapely.get_coordinates(ends)).reshape(-1, 2).T
    return FeatureBatch(rows.wkb, {**rows.attributes, "from": starts, "to": finishes})


def _node_rows(nodes: Nodes) -> FeatureBatch:
    return FeatureBatch(shapely.to_wkb(shapely.points(nodes.points)), {"id": nodes.ids, "degree": nodes.degrees})
