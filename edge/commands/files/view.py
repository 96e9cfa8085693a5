"""`edge view`."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from edge.commands.flags.hints import with_hints
from edge.config import load_config
from edge.signals import exit_when_stopped
from edge.view import notice
from edge.view.feed import Batch, Endpoint, Feed, Key, ServerKey
from engines.errors import InputError
from engines.extras import extra
from engines.work.site import Site
from nodes.capture.cameras.recordings import filmed
from nodes.capture.cameras.source import CameraSource
from nodes.capture.takes import find_takes, is_filmed
from nodes.files.hints import Hints
from nodes.storage.recordings.format import is_recording
from nodes.storage.recordings.series import without_empty_files

if TYPE_CHECKING:
    from edge.view.playback import Sent
    from edge.view.scene import ViewerScene

log = logging.getLogger(__name__)

TOPICS = ("status", "action/", "work/", "state/", "joints/", "depth/", "axis/")
NICE = 10  # the pipeline gets the processor first
MAX_BACKLOG = 200  # messages at once, past which only each source's newest frame is drawn
LAYOUT_INTERVAL = 100  # messages of a recording


@with_hints
def view(
    recordings: Annotated[
        list[Path] | None, Argument(metavar="[PATH…]", help="Recordings, videos or folders.")
    ] = None,
    endpoint: Endpoint = "tcp://127.0.0.1:5555",
    port: Annotated[
        int, Option(min=1, max=65534, help="The page's, on loopback. Its data takes the next.")
    ] = 9090,
    save: Annotated[
        Path | None, Option(metavar="FILE.rrd", help="Write a file, and serve nothing.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME|FOLDER", help="Scores a recording. Default: its own.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Its bins in the picture are drawn.")
    ] = None,
    key: Key = None,
    server_key: ServerKey = None,
    *,
    hints: Hints,
) -> None:
    """Show a running pipeline, a recording or a video in Rerun, through a browser."""
    exit_when_stopped(owes_result=bool(recordings and save))
    os.nice(NICE)  # before any thread starts, since each has its own
    with extra("view"):
        from edge.view.outlets import open_outlet
        from edge.view.scene import ViewerScene

    if recordings:
        messages, site = _recorded(recordings, model, config, hints)
        with open_outlet(save, port, live=False) as stream:
            scene = ViewerScene(stream, site)
            for count, sent in enumerate(messages, 1):
                scene.take(*sent)
                if count % LAYOUT_INTERVAL == 0:
                    scene.lay_out()
            scene.lay_out()
    else:
        site = Site.of(dict(load_config(config))) if config else None
        feed = Feed(endpoint, TOPICS, key, server_key)
        with open_outlet(save, port, live=True) as stream:
            _follow(feed, ViewerScene(stream, site))


def _recorded(
    files: list[Path], model: str | None, config: Path | None, hints: Hints
) -> tuple[Iterator[Sent], Site | None]:
    """The files' messages, and the site of the `config`, which is read as a replay reads it."""
    from edge.replay.models import model_for
    from edge.replay.plan import plan_replay
    from edge.view.playback import play_film, play_recordings

    files = without_empty_files([file for path in files for file in _files(path)])
    recordings = [file for file in files if is_recording(file)]
    videos = {file.absolute().stem: _film(file, hints) for file in files if not is_recording(file)}
    if len(videos) + len(recordings) < len(files):
        raise InputError("two videos have the same name, and would be one source: rename one")
    site = plan_replay(files, hints, model=model, config=config).site if config else None
    recorded = play_recordings(recordings, model)
    if not videos:
        return recorded, site
    chosen = model_for(model, recordings)
    return chain(recorded, *(play_film(video, chosen, site) for video in videos.values())), site


def _files(path: Path) -> list[Path]:
    """A folder may hold joints files too, which are passed over unless there is nothing else."""
    takes = find_takes([path]) if path.is_dir() else [path]
    return [take for take in takes if is_recording(take) or is_filmed(take)] or takes


def _film(file: Path, hints: Hints) -> CameraSource:
    if not is_filmed(file):
        raise InputError(
            f"{file} is no .mcap recording and no video: watch it with `edge view` while "
            "`edge replay --publish --speed 1` plays it"
        )
    source = filmed("camera", file, hints, speed=None)
    return source.model_copy(update={"name": file.absolute().stem})


def _follow(feed: Feed, scene: ViewerScene) -> None:
    due, heard = time.monotonic() + notice.SILENT_AFTER, None
    for batch in feed:
        unix = time.time()  # noqa: TID251
        for family, message in _newest_frames(batch) if len(batch) > MAX_BACKLOG else batch:
            scene.take(family, message, unix)
            if family == "status":
                scene.show_notice(notice.of_status(message), unix)
        if batch:
            due, heard = time.monotonic() + notice.SILENT_AFTER, unix
        elif time.monotonic() > due:
            due = float("inf")
            scene.remove_everyone()
            scene.show_notice(notice.of_silence(heard), unix)
            log.warning(feed.silence)
        scene.lay_out()


def _newest_frames(batch: Batch) -> Batch:
    """Keeps every event, and of the other messages only each source's newest of each kind."""
    kinds = [(family, message.get("source"), message.get("seq")) for family, message in batch]
    return [batch[index] for index in sorted({kind: n for n, kind in enumerate(kinds)}.values())]
