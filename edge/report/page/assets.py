"""The styles, scripts and icons that the page holds. Its look is the console's own files."""

import base64
import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

HERE = Path(__file__).parent
CONSOLE = HERE.parents[1] / "console/static"
BASE_STYLE = CONSOLE / "css/base.css"
STYLES = (
    BASE_STYLE,
    CONSOLE / "css/shell.css",
    HERE / "page.css",
    HERE / "charts.css",
)
# Each imports only from those before it. The tabs come first, to work while the data is unpacked.
MODULES = (
    "dom",
    "tabs",
    "data",
    "format",
    "search",
    "strips",
    "timeline",
    "tables",
    "pointer",
    "main",
)

_MODULE_SYNTAX = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)
_ICON = re.compile(r'^  (\w+): "(.*)",$', re.MULTILINE)


class Script(NamedTuple):
    """A script, which the page's policy allows by its hash."""

    code: Markup

    @property
    def source(self) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(self.code.encode()).digest()).decode()}'"


class Assets(NamedTuple):
    """All that the page holds of other files."""

    style: Markup
    theme: Script
    script: Script
    icons: dict[str, str]  # each one's SVG path
    logo: str  # a data URL


def read_assets() -> Assets:
    """Joins the MODULES into one, so no two may use the same name at their top level."""
    modules = "".join(_read(HERE / f"scripts/{name}.js") for name in MODULES)
    logo = base64.b64encode((CONSOLE / "icon.svg").read_bytes()).decode()
    return Assets(
        style=Markup("".join(map(_read, STYLES))),
        theme=Script(Markup(_read(CONSOLE / "theme.js"))),
        script=Script(Markup(_MODULE_SYNTAX.sub("", modules))),
        icons=dict(_ICON.findall(_read(CONSOLE / "lib/icons.js"))),
        logo=f"data:image/svg+xml;base64,{logo}",
    )


def _read(path: Path) -> str:
    return path.read_text("utf-8")
