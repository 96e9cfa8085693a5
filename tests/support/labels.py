"""Labels files in the forms that annotation tools write. A span is (start, end, action)."""

import csv
import io
import json
from xml.sax.saxutils import escape

VIA_TITLE = "# Exported using VGG Image Annotator (http://www.robots.ox.ac.uk/~vgg/software/via)"


def table(rows, **style):
    csv.writer(text := io.StringIO(), lineterminator="\n", **style).writerows(rows)
    return text.getvalue()


def via_project(recordings, name="Activity"):
    """Its actions are the options of a list, and each video also has a box in one frame."""
    actions = list(dict.fromkeys(span[2] for spans in recordings.values() for span in spans))
    options = {str(index): action for index, action in enumerate(actions)}
    metadata = {}
    for view, spans in enumerate(recordings.values(), 1):
        box = {"vid": str(view), "flg": 0, "z": [0.5], "xy": [2, 1, 2, 3, 4], "av": {"2": "cup"}}
        metadata[f"{view}_box"] = box
        for start, end, action in spans:
            own = {"z": [start, end], "xy": [], "av": {"1": str(actions.index(action))}}
            metadata[f"{view}_{start}"] = box | own
    return {
        "project": {"pid": "__VIA_PROJECT_ID__", "pname": "Bay 2"},
        "attribute": {
            "1": {"aname": name, "anchor_id": "FILE1_Z2_XY0", "type": 4, "options": options},
            "2": {"aname": "Object", "anchor_id": "FILE1_Z1_XY1", "type": 1, "options": {}},
        },
        "file": {
            str(n): {"fid": str(n), "fname": file, "type": 4, "loc": 1, "src": ""}
            for n, file in enumerate(recordings, 1)
        },
        "view": {str(n): {"fid_list": [n]} for n in range(1, len(recordings) + 1)},
        "metadata": metadata,
    }


def via_csv(recordings):
    project, files = via_project(recordings), ["", *recordings]
    rows = [
        [
            key,
            json.dumps([files[int(one["vid"])]]),
            0,
            *(json.dumps(one[k]) for k in ("z", "xy", "av")),
        ]
        for key, one in project["metadata"].items()
    ]
    return f"""{VIA_TITLE}
# Notes:
# - temporal coordinate of [1.349,2.741] denotes a temporal segment from time 1.346 sec.
# SHAPE_ID = {{"POINT":1,"RECTANGLE":2}}
# ATTRIBUTE = {json.dumps(project["attribute"], separators=(",", ":"))}
# CSV_HEADER = metadata_id,file_list,flags,temporal_coordinates,spatial_coordinates,metadata
{table(rows, quoting=csv.QUOTE_NONNUMERIC)}"""


def via_segments(recordings):
    rows = [
        ["1_a", json.dumps([file]), start, end, json.dumps({"TEMPORAL-SEGMENTS": action})]
        for file, spans in recordings.items()
        for start, end, action in spans
    ]
    return f"""{VIA_TITLE}
# CSV_HEADER = metadata_id,file_list,temporal_segment_start,temporal_segment_end,metadata
{table(rows, quoting=csv.QUOTE_NONNUMERIC)}"""


def timeline_regions(spans, rate):
    return [
        {"ranges": [{"start": round(a * rate) + 1, "end": round(b * rate)}], "timelinelabels": [c]}
        for a, b, c in spans
    ]


def label_studio_annotation(regions, tag="videoLabels", **flags):
    results = [{"value": one, "from_name": tag, "to_name": "video"} for one in regions]
    choice = {"value": {"choices": ["good light"]}, "from_name": "quality", "type": "choices"}
    relation = {"from_id": "a", "to_id": "b", "type": "relation"}
    return {"result": [*results, choice, relation], "was_cancelled": False, **flags}


def label_studio_tasks(recordings, rate=10, **data):
    return [
        {
            "id": number,
            "annotations": [label_studio_annotation(timeline_regions(spans, rate))],
            "predictions": [],
            "data": {"video": f"/data/upload/1/0a1b2c3{number}-{file}", **data},
        }
        for number, (file, spans) in enumerate(recordings.items())
    ]


def label_studio_records(recordings, rate=10, **data):
    """The export JSON-MIN."""
    return [
        {
            "annotation_id": number,
            "annotator": "ann@example.com",
            "created_at": "2026-01-05T09:00:00.123456Z",
            "id": number,
            "lead_time": 12.5,
            "video": f"/data/local-files/?d=bay%202/{file}",
            "videoLabels": timeline_regions(spans, rate),
            **data,
        }
        for number, (file, spans) in enumerate(recordings.items())
    ]


def label_studio_csv(recordings, rate=10, **data):
    records = label_studio_records(recordings, rate, **data)
    rows = [(one | {"videoLabels": json.dumps(one["videoLabels"])}).values() for one in records]
    return table([records[0], *rows], quoting=csv.QUOTE_NONNUMERIC)


def eaf(tiers, media='<MEDIA_DESCRIPTOR MEDIA_URL="file:///v/take.mp4"/>', more=""):
    """`tiers` maps each tier's name to its spans. A time of None is a slot that is not aligned."""
    slots, text = {}, ""
    for tier, spans in tiers.items():
        text += f'<TIER LINGUISTIC_TYPE_REF="default-lt" TIER_ID="{tier}">\n'
        for index, (*times, action) in enumerate(spans):
            ids = [f"{tier}-{index + n}" if t is None else f"ts{t}" for n, t in enumerate(times)]
            slots |= zip(ids, times, strict=True)
            text += f"""<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{tier}{index}"
                TIME_SLOT_REF1="{ids[0]}" TIME_SLOT_REF2="{ids[1]}">
                <ANNOTATION_VALUE>{escape(action)}</ANNOTATION_VALUE>
            </ALIGNABLE_ANNOTATION></ANNOTATION>\n"""
        text += "</TIER>\n"
    values = {s: "" if t is None else f'TIME_VALUE="{round(t * 1000)}"' for s, t in slots.items()}
    order = "\n".join(f'<TIME_SLOT TIME_SLOT_ID="{s}" {value}/>' for s, value in values.items())
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" FORMAT="3.0" VERSION="3.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">{media}</HEADER>
<TIME_ORDER>{order}</TIME_ORDER>
{text}{more}</ANNOTATION_DOCUMENT>
"""
