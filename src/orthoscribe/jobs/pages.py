"""Reports as pages of HTML, in which all text is escaped."""

import jinja2


def rendered(template: str, **values: object) -> str:
    """Return the HTML of a file in `templates`, filled in with these values."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return pages.get_template(template).render(values)
