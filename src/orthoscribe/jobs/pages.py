"""Reports as pages of HTML, in which all text is escaped."""

import base64

import cv2
import jinja2
import numpy as np

from orthoscribe import __version__


def rendered(template: str, **values: object) -> str:
    """Return the HTML of a file in `templates`, filled in with these values."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return pages.get_template(template).render(values, version=__version__)


def data_url(picture: np.ndarray) -> str:
    """Return a (rows, cols, 3) RGB picture, with values from 0 to 255, as a JPEG that a page can hold."""
    _, data = cv2.imencode(".jpg", picture[..., ::-1].astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 88])
    return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()
