"""How the viewer's window is divided."""

from collections.abc import Iterable, Sequence

import numpy as np
import rerun as rr
import rerun.blueprint as views

TIMELINE = "time"
PLOT_BEFORE_S, PLOT_AFTER_S = 20, 1  # around the cursor

Who = tuple[str, str]  # source and person


def path(*parts: str) -> str:
    """An entity's path, in which no name can act as a separator or a pattern."""
    return rr.new_entity_path(list(parts))


def set_time(stream: rr.RecordingStream, unix: float) -> None:
    """Sets the time of what is logged next. More than milliseconds would crowd the events."""
    stream.set_time(TIMELINE, timestamp=np.datetime64(round(unix * 1000), "ms"))


def layout(
    sources: Iterable[str],
    cameras: Iterable[str],
    videos: Iterable[str],
    tabs: Sequence[Who],
    *,
    live: bool,
) -> views.Blueprint:
    """`cameras` give depth, and `videos` colour, or hands with no picture.

    The people in `tabs` have one each for their scores, and all others share the last.
    """
    rooms = [
        views.Spatial3DView(
            origin=path("room", source),
            # Not the camera's points, which would hide the people.
            contents=[f"+ $origin/{part}" for part in ("people/**", "hands", "items/**", "camera")],
            name=source,
        )
        for source in sources
    ]
    images = [views.Spatial2DView(origin=path("colour", name), name=name) for name in videos]
    images += [
        views.Spatial2DView(origin=path("room", source, "camera"), name=f"{source}: depth")
        for source in cameras
    ]
    scores = [_scores("/".join(who), [f"+ {path('scores', *who)}"]) for who in tabs]
    others = _scores("others", ["+ /scores/**", *(f"- {path('scores', *who)}" for who in tabs)])
    actions = views.StateTimelineView(origin="actions", name="actions", time_view=_axis())
    pictures = views.Horizontal(*(views.Tabs(*group) for group in (rooms, images) if group))
    panes = views.Vertical(pictures, views.Tabs(*scores, others), actions, row_shares=[7, 3, 2.2])
    window: views.Container | views.View = views.Horizontal(panes, _events(), column_shares=[2, 1])
    notice = views.TextDocumentView(origin="notice", titlebar=False)
    if live:
        window = views.Vertical(notice, window, row_shares=[1, 18]) if rooms else notice
    return views.Blueprint(
        window,
        views.BlueprintPanel(state="collapsed"),
        views.SelectionPanel(state="collapsed"),
        views.TimePanel(state="collapsed", timeline=TIMELINE),
    )


def _events() -> views.TextLogView:
    """A click on an event's time goes there."""
    columns = views.TextLogColumns(text_log_columns=[views.encodings.TextLogColumn("Body")])
    return views.TextLogView(origin="events", name="events: click a time", columns=columns)


def _scores(name: str, contents: list[str]) -> views.TimeSeriesView:
    return views.TimeSeriesView(
        origin="scores",
        contents=contents,
        name=f"{name}: scores",
        axis_x=_axis(),
        axis_y=views.ScalarAxis(range=(0, 1.02)),
        plot_legend=views.Corner2D.LeftTop,
    )


def _axis() -> views.TimeAxis:
    ends = (rr.TimeRangeBoundary.cursor_relative(seconds=s) for s in (-PLOT_BEFORE_S, PLOT_AFTER_S))
    return views.TimeAxis(view_range=rr.TimeRange(*ends))
