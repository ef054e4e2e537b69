"""The review page. With its data it is `report.html`, and without it asks a server."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from ...signals.causes import causes
from ...version import __version__

SCRIPTS = ("text", "source", "timeline", "queue", "detail", "verdict", "areas", "cameras", "page")


def render_page(data: dict[str, Any] | None = None) -> str:
    return _render("page.html", SCRIPTS, (data or {"served": True}) | {"causes": causes()})


def render_login() -> str:
    return _render("login.html", ("login",), {})


def _render(name: str, scripts: tuple[str, ...], data: dict[str, Any]) -> str:
    script = "".join(files(__name__).joinpath(f"{each}.js").read_text("utf-8") for each in scripts)
    # Only this script may run, whatever else should ever get into the page.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        _templates().get_template(name).render(data=data, script=Markup(script), digest=digest, version=__version__)
    )


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(loader=jinja2.PackageLoader(__name__, "."), autoescape=True)
