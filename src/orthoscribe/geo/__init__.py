"""All that touches GDAL or a coordinate system."""

import os
from importlib.util import find_spec
from pathlib import Path


def _use_own_proj_database() -> None:
    """Installers such as PostGIS's leave variables that name their own database, which another PROJ cannot read.

    Rasterio looks at them whenever it opens a file, so they must go. A build without a database of its own needs them.
    """
    rasterio = find_spec("rasterio")
    if rasterio and rasterio.origin and Path(rasterio.origin).with_name("proj_data").is_dir():
        for name in ("PROJ_LIB", "PROJ_DATA"):
            os.environ.pop(name, None)


_use_own_proj_database()
