"""The plug-in's icons."""

from pathlib import Path

from qgis.PyQt.QtGui import QIcon


def icon(name: str = "orthoscribe") -> QIcon:
    """Return the icon in NAME.svg."""
    return QIcon(str(Path(__file__).with_name(f"{name}.svg")))
