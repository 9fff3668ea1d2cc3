"""The Processing provider."""

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..icons import icon
from ..program import PYTHON_SETTING
from .commands import ALGORITHMS


class Provider(QgsProcessingProvider):
    """Offers orthoscribe's commands, and the setting that says where the program is."""

    def id(self) -> str:
        return "orthoscribe"

    def name(self) -> str:
        return "orthoscribe"

    def icon(self) -> QIcon:
        return icon()

    def load(self) -> bool:
        description = "The Python that has orthoscribe (blank: as `orthoscribe qgis` recorded it)"
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        ProcessingConfig.addSetting(Setting(self.name(), PYTHON_SETTING, description, "", valuetype=Setting.FILE))
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(PYTHON_SETTING)

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg", "geojson", "shp", "fgb"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False
