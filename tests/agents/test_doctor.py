"""`doctor --try`, with scripted models that really look at the picture that they are sent."""

import io
import random

import PIL.Image
import pytest
from typer.testing import CliRunner

from longdesk.agent.cli.commands.doctor import app
from longdesk.agent.cli.doctor import diagnosis, model_trial, pointing
from longdesk.agent.scripted import Reply, ToolCall, in_order
from longdesk.core.errors import UsageError
from longdesk.core.vision import Vision
from longdesk.vm.computer.viewport import Viewport, encode

pytestmark = pytest.mark.slow
CONVENTIONS = {
    "pixels": lambda x, y, width, height: (x, y),
    "thousandths": lambda x, y, width, height: (x * 1000 // width, y * 1000 // height),
    "fractions": lambda x, y, width, height: (x / width, y / height),
    "swapped": lambda x, y, width, height: (y * 1000 // height, x * 1000 // width),
    "shrunk": lambda x, y, width, height: (x * 0.8, y * 0.8),
    "enlarged": lambda x, y, width, height: (x * 1.5, y * 1.5),
}


def buttons_in(image):
    """The middle of each run of dark rows."""
    dark = PIL.Image.open(io.BytesIO(image.data)).convert("L").point(lambda shade: shade < 128)
    while box := dark.getbbox():
        top = bottom = box[1]
        while dark.crop((0, bottom, dark.width, bottom + 1)).getbbox():
            bottom += 1
        left, _, right, _ = dark.crop((0, top, dark.width, bottom)).getbbox()
        yield (left + right) // 2, (top + bottom) // 2, *dark.size
        dark.paste(0, (0, top, dark.width, bottom))


def model(convention="pixels"):
    def script(request):
        if request.turn:
            (result, *_), code = request.results, model_trial.SHOWN
            return Reply([ToolCall("report", {"summary": code if result.images else result.text})])
        if not request.brief_images:
            return Reply([ToolCall(next(n for n in request.tool_names if "get_" in n), {})])
        points = (CONVENTIONS[convention](*it) for it in buttons_in(request.brief_images[0]))
        return Reply([ToolCall("left_click", {"coordinate": list(point)}) for point in points])

    return script


@pytest.fixture
def doctor(server, monkeypatch, state_home):
    """Gives the exit code, and the lines by their subject's last words."""
    for name in ("_machine", "_packages", "_browser"):
        monkeypatch.setattr(diagnosis, name, lambda *_: "not our subject")

    def doctor(script, *arguments):
        server.script = script
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert list(state_home.iterdir()) == []
        doctor.lines = done.output.splitlines()
        return done.exit_code, {it.split(": ")[0].rpartition(", ")[2]: it for it in doctor.lines}

    return doctor


def test_without_the_flag_no_model_is_asked(doctor, server):
    assert doctor(model())[0] == 0 and server.requests == []


def test_it_says_first_that_it_spends_and_tries_each_model_once(doctor, server):
    others = (
        "--manager-effort",
        "high",
        "--auditor-model",
        "openai:gpt-5.5",
        "--cli-model",
        "manual",
    )
    code, _ = doctor(model(), "--try", *others)
    assert code == 0 and "cents" in doctor.lines[0]
    asked = [request.model for request in server.requests]
    assert (asked.count("claude-opus-5-6"), asked.count("gpt-5.5")) == (6, 4)
    assert sum("5 of 5" in line for line in doctor.lines) == 1
    assert sum("$0.0" in line for line in doctor.lines) == 2
    assert any("computer" in str(request.body["tools"]) for request in server.requests)


def test_its_advice_mends_the_pointing(doctor):
    chosen = ("--try", "--model", "openai:qwen3-vl")
    code, lines = doctor(model("pixels"), *chosen)
    assert code == 1 and "--coordinates pixels" in lines["pointing"]
    assert doctor(model("pixels"), *chosen, "--coordinates", "pixels")[0] == 0


def test_a_text_only_model_is_told_its_roles_and_fails_only_at_the_screen(doctor):
    code, lines = doctor(model(), "--try", "--model", "openai:text-only")
    assert code == 1 and "pointing" not in lines and lines["tool call"].startswith("ok")
    assert all(word in lines["picture"] for word in ("manager", "CLI", "auditor", "--gui-model"))
    assert doctor(model(), "--try", "--manager-model", "openai:text-only")[0] == 0


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (Reply(text="Sure!"), 3),
        (Reply([ToolCall("report", {"summary": "12345"})]), 4),
        (Reply([ToolCall("get_code", {}), ToolCall("report", {"summary": "12345"})]), 10),
        (Reply([ToolCall("get_code", {})]), model_trial.MOST_REQUESTS),
        (Reply([ToolCall("get_code", {})], output_tokens=15_000), 2),
        (Reply(status=402), 1),
    ],
    ids=["only talks", "never calls", "never reads", "loops", "is dear", "is unpaid"],
)
def test_a_model_that_fails_the_call_is_asked_no_more(doctor, server, reply, requests):
    code, lines = doctor(lambda request: reply, "--try")
    assert code == 1 and lines["tool call"].startswith("FAIL")
    assert len(server.requests) == requests


@pytest.mark.parametrize("screen", [(1280, 800), (1024, 768), (1920, 1080), (800, 1280)])
@pytest.mark.parametrize("expected", ["pixels", "thousandths"])
def test_conventions_are_told_apart_despite_slips_and_a_miss(screen, expected):
    view, chance = Viewport(screen, Vision(1568, 1568, expected)), random.Random(1)
    spots = list(buttons_in(encode(pointing.buttons(view.shown))))
    advice = {name: f"Set --coordinates {name}" for name in ("pixels", "thousandths")}
    advice |= {"fractions": "fractions", "swapped": "y before x", "enlarged": "resized.*Try"}
    advice["shrunk"] = "Set --screen"
    for name, convert in CONVENTIONS.items():
        for missed in range(len(spots)):
            slipped = [
                (x + chance.randint(-4, 4), y + chance.randint(-4, 4), *n) for x, y, *n in spots
            ]
            clicks = [convert(*spot) for index, spot in enumerate(slipped) if index != missed]
            if name == expected:
                assert "4 of 5" in pointing.judge(view, clicks)
                continue
            with pytest.raises(UsageError, match=advice[name]):
                pointing.judge(view, clicks)


def test_clicks_at_random_fit_no_convention():
    view, chance = Viewport((1280, 800), Vision()), random.Random(2)
    for count in [0, 400, *[5, 10] * 100]:
        with pytest.raises(UsageError, match="no convention"):
            pointing.judge(
                view, [(chance.random() * 1280, chance.random() * 800) for _ in range(count)]
            )


def test_a_wrong_code_is_no_success(doctor):
    wrong = in_order(ToolCall("get_code", {}), ToolCall("report", {"summary": "12345"}))
    code, lines = doctor(wrong, "--try")
    assert code == 1 and "12345" in lines["tool call"]
