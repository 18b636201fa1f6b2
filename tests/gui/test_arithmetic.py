"""Coordinates, frames and key names, with no display."""

import random
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from longdesk.core.errors import GuestFault
from longdesk.core.vision import Vision
from longdesk.vm.computer.frames import Mirror, Update, to_image
from longdesk.vm.computer.viewport import Viewport, encode
from longdesk.vm.guest.desktop.camera import Area
from longdesk.vm.guest.desktop.frames import Frame, differs, pack
from longdesk.vm.guest.desktop.keys import chords
from tests.support.desk import picture


def frame(*boxes, size=(200, 100)):
    canvas = Image.new("RGB", size, "white")
    for box in boxes:
        ImageDraw.Draw(canvas).rectangle(box, "black")
    return Frame(*size, canvas.tobytes("raw", "BGRX"))


@settings(derandomize=True, deadline=None)
@given(st.integers(1024, 7680), st.integers(768, 4320), st.floats(0, 1), st.floats(0, 1))
def test_every_shown_pixel_maps_to_the_screen_and_back(width, height, across, down):
    view = Viewport((width, height), Vision())
    point = round(across * (view.shown[0] - 1)), round(down * (view.shown[1] - 1))
    x, y = view.to_screen(point)
    assert 0 <= x < width and 0 <= y < height
    assert view.from_screen((x, y)) == point


def test_thousandths_reach_both_edges():
    view = Viewport((1920, 1080), Vision(coordinates="thousandths"))
    points = [view.to_screen((at, at)) for at in (0, 500, 1000)]
    assert points == [(0, 0), (960, 540), (1919, 1079)]


def test_a_retina_screen_with_a_monitor_to_its_left():
    area = Area(left=-1920, top=-200, width=3360, height=1100, density=2)
    assert area.pixels == (6720, 2200)
    assert area.to_pointer(0, 0) == (-1920, -200)
    assert area.to_pointer(3840 + 21, 400 + 40) == (10, 20)
    assert area.to_pixel(10, 20) == (3860, 440)


@pytest.mark.parametrize(
    ("boxes", "changed"),
    [
        ([], False),
        ([(50, 20, 50, 37)], False),
        ([(50, 20, 51, 37)], False),
        ([(50, 20, 51, 21)], True),
        ([(50, 20, 57, 37)], True),
        ([(50, 20, 50, 37), (60, 20, 60, 37)], True),
        ([(50, 20, 50, 37), (50, 40, 50, 57)], True),
        ([(50, 0, 50, 99)], True),
    ],
)
def test_only_one_thin_bar_is_a_caret(boxes, changed):
    assert differs(frame(), frame(*boxes)) is changed


def test_a_mirror_follows_changes_and_resizes():
    mirror, sent = Mirror(), []
    for screen in frame(), frame((5, 97, 9, 99)), frame(size=(100, 200)), frame(size=(100, 200)):
        header, payload = pack(screen, mirror.sums)
        assert to_image(mirror.apply(Update(**header), payload)) == to_image(screen)
        sent.append(len(header["fresh"]))
    assert sent == [7, 1, 13, 0]


@pytest.mark.parametrize("seed", range(20))
def test_screens_of_any_size_arrive_pixel_for_pixel(seed):
    dice, mirror = random.Random(seed), Mirror()
    screen = Image.new("RGB", (dice.choice([1, 128, 129, 700]), dice.randint(1, 70)))
    for _ in range(8):
        patch = Image.frombytes("RGB", (9, 3), dice.randbytes(81)).resize((90, dice.randint(1, 40)))
        screen.paste(patch, tuple(dice.randrange(-5, side) for side in screen.size))
        header, payload = pack(Frame(*screen.size, screen.tobytes("raw", "BGRX")), mirror.sums)
        assert picture(encode(to_image(mirror.apply(Update(**header), payload)))) == screen


@pytest.mark.parametrize(
    ("change", "payload"),
    [
        ({}, b"not zlib"),
        ({}, zlib.compress(b"short")),
        ({"fresh": [-1]}, None),
        ({"fresh": [99]}, None),
        ({"fresh": [0]}, None),
        ({"fresh": [0, 0]}, None),
        ({"height": 10**9}, None),
        ({"width": 10**6}, None),
    ],
)
def test_a_damaged_frame_is_refused(change, payload):
    header, whole = pack(frame(), [])
    with pytest.raises(GuestFault, match="damaged"):
        Mirror().apply(Update(**header | change), payload or whole)


def test_screens_are_lossless_and_photographs_are_small():
    flat = to_image(frame((5, 5, 50, 50)))
    assert picture(encode(flat)) == flat
    noise = Image.frombytes("RGB", (160, 100), random.Random(0).randbytes(48_000))
    assert encode(noise, (1280, 800)).media_type == "image/jpeg"


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("Control-Shift-T", [["Control_L", "Shift_L", "t"]]),
        ("ctrl+-", [["Control_L", "-"]]),
        ("ctrl+page up", [["Control_L", "Page_Up"]]),
        ("page-down", [["Page_Down"]]),
        ("alt+f o", [["Alt_L", "f"], ["o"]]),
        ("+", [["+"]]),
        (" ", [[" "]]),
        ("\n", [["Return"]]),
    ],
)
def test_spellings_of_keys(text, keys):
    assert chords(text) == keys
