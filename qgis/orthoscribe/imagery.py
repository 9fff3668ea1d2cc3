"""A raster layer as a path or an address that orthoscribe opens. An address may hold keys, so it is never shown."""

import re
from pathlib import Path
from urllib.parse import parse_qs, parse_qsl, quote, urlencode, urlsplit

from qgis.core import QgsApplication, QgsAuthMethodConfig, QgsDataSourceUri, QgsRasterLayer, QgsRectangle

from .program import Problem

_WMS = {"layers": "LAYERS", "styles": "STYLES", "crs": "CRS", "format": "FORMAT"}
_WMTS = {"layers": "LAYER", "styles": "STYLE", "tileMatrixSet": "TILEMATRIXSET", "format": "FORMAT"}


def is_service(layer: QgsRasterLayer) -> bool:
    """Tell whether a layer is from WMS, WMTS or XYZ tiles, and so has no edge."""
    return layer.providerType() == "wms"


def is_remote(source: str) -> bool:
    """Tell whether a layer's source has an address in it."""
    return any(mark in source.upper() for mark in ("://", "%3A//", "%3A%2F%2F"))


def location_of(layer: QgsRasterLayer) -> str:
    """Return the path or address of a layer's imagery, or raise `Problem` if orthoscribe could not read it."""
    source = re.split(r"\|(?:option|credential):", layer.source())[0]
    if layer.providerType() == "gdal":
        if source.startswith("/vsicurl?"):
            return parse_qs(source.partition("?")[2])["url"][0]
        if source.startswith(("/vsicurl/", "http://", "https://")):
            address, _, login = source.removeprefix("/vsicurl/").partition(" authcfg=")
            return _with_user(address, *_stored_login(login.strip("'"), layer))
        if not is_remote(source) and Path(source).exists():  # as one in a zip or a bucket does not
            return source
    elif is_service(layer):
        uri = QgsDataSourceUri()
        uri.setEncodedUri(source)
        if uri.param("url").lower().startswith(("http://", "https://")):
            login = _stored_login(uri.authConfigId(), layer) if uri.authConfigId() else (uri.username(), uri.password())
            return _with_user(_service_address(uri), *login)
    raise Problem(f"orthoscribe cannot read '{layer.name()}' as it is. Save it as a GeoTIFF, with Export, Save As.")


def with_setting(address: str, setting: str) -> str:
    """Return a service's address with one more of orthoscribe's own settings, such as "resolution=0.2"."""
    return f"{address}{'&' if '#' in address else '#'}{setting}"


def within(address: str, degrees: QgsRectangle) -> str:
    """Return a service's address for only the ground in a box of WGS 84."""
    sides = degrees.xMinimum(), degrees.yMinimum(), degrees.xMaximum(), degrees.yMaximum()
    return with_setting(address, f"bbox={','.join(f'{side:.6f}' for side in sides)}")


def _service_address(uri: QgsDataSourceUri) -> str:
    address = uri.param("url")
    if uri.param("type") == "xyz":
        return with_setting(address, f"max_zoom={uri.param('zmax')}") if uri.param("zmax") else address
    service, names = ("WMTS", _WMTS) if uri.hasParam("tileMatrixSet") else ("WMS", _WMS)
    chosen = {name: ",".join(uri.params(key)) for key, name in names.items() if any(uri.params(key))}
    dimensions = dict(each.split("=", 1) for each in uri.param("tileDimensions").split(";") if "=" in each)
    parts = urlsplit(address)
    replaced = {"SERVICE", *chosen}
    own = [(key, value) for key, value in parse_qsl(parts.query, True) if key.upper() not in replaced]
    query = [*own, ("SERVICE", service), *chosen.items(), *dimensions.items()]
    return parts._replace(query=urlencode(query, safe=":/,", quote_via=quote)).geturl()


def _stored_login(key: str, layer: QgsRasterLayer) -> tuple[str, str]:
    """Return the user and the password that QGIS keeps under a key, which may be blank."""
    if not key:
        return "", ""
    _, login = QgsApplication.authManager().loadAuthenticationConfig(key, QgsAuthMethodConfig(), True)
    if login.method() != "Basic":
        raise Problem(
            f"orthoscribe can log in to '{layer.name()}' only by a user and password, or a key in its address."
        )
    return login.config("username"), login.config("password")


def _with_user(address: str, user: str, password: str) -> str:
    return address.replace("://", f"://{quote(user, '')}:{quote(password, '')}@", 1) if user else address
