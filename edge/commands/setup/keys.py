"""`edge keys`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option
from zmq.auth import create_certificates

from calibration.poses import is_name
from edge.display import printable
from engines.errors import InputError


def keys(
    names: Annotated[
        list[str] | None, Argument(metavar="NAME…", help="Default: server and client.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the files go.")] = Path("keys"),
) -> None:
    """Make a CURVE key pair for each name: NAME.key to hand out, and NAME.key_secret to keep."""
    names = list(dict.fromkeys(names or ["server", "client"]))
    for name in names:
        if "/" in name or not is_name(name):
            raise InputError(f"{name!r} is to name a file: leave out '/', and give --out a folder")
        if any((out / f"{name}.{suffix}").exists() for suffix in ("key", "key_secret")):
            raise InputError(f"{out} already has a key {name!r}; choose another name, or delete it")
    try:
        out.mkdir(parents=True, exist_ok=True)
        os.umask(0o077)
        for name in names:
            public, secret = create_certificates(out, name)
            Path(public).chmod(0o644)
            print(printable(public), printable(secret), sep="\n")
    except OSError as error:
        raise InputError(f"--out: {error}; choose a folder that can be written") from error
