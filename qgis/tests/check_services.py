"""A layer of a real WMS on the loopback, which wants a key in its path, one in its query, and a login."""

from pathlib import Path
from urllib.parse import urlsplit

import check_map_tools
import processing
from desktop import RIGHT, file, messages, project
from qgis.core import QgsDataSourceUri, QgsGeometry, QgsProcessingException, QgsProcessingFeedback, QgsRasterLayer


class Services(check_map_tools.Digitizing):
    def setUp(self):
        super().setUp()
        address, uri = urlsplit(Path("service.txt").read_text()), QgsDataSourceUri()
        uri.setParam("url", address._replace(netloc=f"{address.hostname}:{address.port}").geturl())
        for key, value in {"layers": "ortho", "styles": "", "format": "image/png", "crs": "EPSG:25832"}.items():
            uri.setParam(key, value)
        uri.setParam("IgnoreGetMapUrl", "1")
        uri.setUsername(address.username)
        uri.setPassword(address.password)
        self.service = project.addMapLayer(QgsRasterLayer(bytes(uri.encodedUri()).decode(), "WMS", "wms"))

    def test_it_is_segmented_within_an_area_and_refused_without(self):
        feedback, values = (
            QgsProcessingFeedback(),
            {"INPUT": self.service, "RESOLUTION": 0.7, "OUTPUT": file("mask.tif")},
        )
        with self.assertRaisesRegex(QgsProcessingException, "area"):
            processing.run("orthoscribe:segment", values, feedback=feedback)
        area = self.layer("Polygon", "EPSG:4326", [QgsGeometry.fromRect(self.photo.extent().scaled(0.3))])
        assert 0.02 < processing.run("orthoscribe:segment", values | {"AREA": area}, feedback=feedback)["COVER"] < 0.6
        assert abs(QgsRasterLayer(file("mask.tif")).rasterUnitsPerPixelX() - 0.7) < 0.01
        assert "secret" not in feedback.textLog()

    def test_a_roof_is_outlined_on_it(self):
        check_map_tools.toolbar.imagery.setLayer(self.service)
        self.addCleanup(check_map_tools.toolbar.imagery.setLayer, None)
        layer, roof = self.outlining(), self.roofs[2]
        self.click(roof.centroid())
        self.click(roof.centroid(), RIGHT)
        assert not messages(), messages()
        assert self.on_photo(layer)[0].contains(roof.centroid())
