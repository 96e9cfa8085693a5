"""`edge init`."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from edge.display import printable
from engines.errors import InputError

log = logging.getLogger(__name__)

PACKAGE = Path(__file__).parents[2]
# A wheel holds the folder inside the package, and a checkout beside it.
READY = PACKAGE / "deploy" if (PACKAGE / "deploy").is_dir() else PACKAGE.parent / "deploy"


def init(folder: Annotated[Path, Argument(help="Where they go.")] = Path("deploy")) -> None:
    """Write the ready configs and deployment files. A file that exists is left as it is."""
    for original in sorted(filter(Path.is_file, READY.rglob("*"))):
        path, content = folder / original.relative_to(READY), original.read_bytes()
        try:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:
                    file.write(content)
                print(printable(str(path)))
            elif path.read_bytes() != content:
                log.info("kept %s, which differs from the ready one", path)
        except OSError as error:
            raise InputError(
                f"cannot write {path} ({error.strerror}): name another folder, as in "
                "`edge init ~/deploy`"
            ) from error
    log.info("next: edge run --config %s", shlex.quote(str(folder / "warehouse.yaml")))
