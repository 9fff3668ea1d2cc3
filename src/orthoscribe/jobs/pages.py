"""Reports as pages of HTML, in which all text is escaped."""

import jinja2


def rendered(template: str, **values: object) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return pages.get_template(template).render(values)
