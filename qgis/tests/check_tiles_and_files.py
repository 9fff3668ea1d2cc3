"""Layers of a WMTS and of a cloud-optimised GeoTIFF on the loopback, each with keys, in the batch dialog."""

import json
from pathlib import Path
from urllib.parse import urlsplit

from desktop import Desktop, file, project, run_batch
from qgis.core import QgsDataSourceUri, QgsGeometry, QgsRasterLayer

SERVED = json.loads(Path("served.json").read_text())


class TilesAndFiles(Desktop):
    def test_a_wmts_and_a_cog_are_segmented_in_one_batch(self):
        address, uri = urlsplit(SERVED["wmts"]), QgsDataSourceUri()
        uri.setParam("url", address._replace(netloc=f"{address.hostname}:{address.port}").geturl())
        chosen = {"layers": "ortho", "styles": "plain", "tileMatrixSet": "web", "format": "image/png"}
        for key, value in (chosen | {"crs": "EPSG:3857"}).items():
            uri.setParam(key, value)
        uri.setUsername(address.username)
        uri.setPassword(address.password)
        tiles = QgsRasterLayer(bytes(uri.encodedUri()).decode(), "WMTS", "wms")
        cog = QgsRasterLayer(f"/vsicurl/{SERVED['cog']}|option:NUM_THREADS=1", "COG")
        assert tiles.isValid() and cog.isValid(), (tiles.error().message(), cog.error().message())
        project.addMapLayers([tiles, cog], False)
        area = self.layer("Polygon", "EPSG:4326", [QgsGeometry.fromWkt(SERVED["area"])])
        both = {"AREA": area.id(), "RESOLUTION": 0.6, "WORKERS": 1}
        rows = [both | {"INPUT": each.id(), "OUTPUT": file(f"{each.name()}-mask.tif")} for each in (tiles, cog)]
        log = run_batch("segment", *rows)
        found = [project.mapLayersByName(f"{name}-mask polygons") for name in ("WMTS", "COG")]
        assert all(layers and layers[0].featureCount() > 3 for layers in found), log
        assert "secret" not in log, log
