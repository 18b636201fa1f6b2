"""The facts of an audio or video file: its length, tracks and tags."""

from typing import Any

from pymediainfo import MediaInfo

from longdesk.core.errors import ToolError
from longdesk.core.text import counted
from longdesk.documents.document import Document, Source, listed, numbered

FACTS = {
    "format": "{}",
    "width": "{} wide",
    "height": "{} high",
    "frame_rate": "{} frames/s",
    "rotation": "rotated {}°",
    "channel_s": "{} channel(s)",
    "sampling_rate": "{} Hz",
    "bit_depth": "{} bit",
    "bit_rate": "{} bit/s",
    "language": "language {}",
    "title": "title {}",
}
TAGS = """title performer album album_performer composer track_name_position genre recorded_date
comment description copyright lyrics cover""".split()
UNREAD = "what is heard or seen in it, and subtitles"


def read(source: Source) -> Document:
    # Given no name, the library cannot follow a reference to a file beside this one.
    with source.path.open("rb") as file:
        general, *tracks = (track.to_data() for track in MediaInfo.parse(file).tracks)
    if not tracks:
        raise ToolError("it is a corrupt or unfinished audio or video file, with no tracks")
    summary = listed(
        f"{general.get('format', 'Unknown')} media",
        _length(general),
        counted(source.path.stat().st_size, "byte"),
        "CUT SHORT: it ends before it should" * (general.get("istruncated") == "Yes"),
    )
    lines = [_track(track) for track in tracks]
    lines += [f"{tag.replace('_', ' ')}: {general[tag]}" for tag in TAGS if tag in general]
    return Document(
        f"{summary}. Not read: {UNREAD}",
        [numbered("tracks", "", lines, unit="item")],
        unread=lambda: [UNREAD],
        uncompared=UNREAD,
    )


def _length(track: dict[str, Any]) -> str:
    return f"{float(track['duration']) / 1000:.2f} s" if "duration" in track else ""


def _track(track: dict[str, Any]) -> str:
    kind = track["track_type"].lower()
    known = (key for key in FACTS if key in track and (key, kind) != ("frame_rate", "audio"))
    known = (key for key in known if track[key] != "0.000")
    return f"{kind}: " + listed(*(FACTS[key].format(track[key]) for key in known), _length(track))
