"""`edge reload`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from edge.pipeline.control import request_reload

log = logging.getLogger(__name__)


def reload(
    config: Annotated[Path, Option(metavar="FILE", help="The running pipeline's config.")],
) -> None:
    """Have a running pipeline take up its model, zones, bins, procedures and rules."""
    needs_restart = request_reload(config)
    log.info("the pipeline has taken up its model, zones, bins, procedures and rules")
    if needs_restart:
        log.warning("the changes to %s take effect only at a restart", ", ".join(needs_restart))
