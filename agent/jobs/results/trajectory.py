"""A run's journal as OSWorld's `traj.jsonl` and step screenshots."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from longdesk.agent.journal import Journal, events

KINDS = ("episode_started", "model_replied", "tool_called", "tool_returned")


def write_trajectory(journal: Journal, folder: Path, last_action: str | None, score: float) -> None:
    steps: list[dict[str, Any]] = []
    role = said = ""
    for entry in journal.entries(kinds=KINDS):
        match entry.event:
            case events.EpisodeStarted(role=role):
                said = ""
            case events.ModelReplied(text=said):
                pass
            case events.ToolCalled(tool=tool, arguments=arguments):
                action = {"tool": tool, "arguments": arguments}
                steps.append(_step(len(steps) + 1, entry.time, action, said, role=role))
            case events.ToolReturned(text=text, images=images, is_error=is_error) if steps:
                step = steps[-1]
                step["info"] |= {"output": text, "is_error": is_error}
                if images:
                    data = journal.blobs.path(images[-1]).read_bytes()
                    ending = "png" if data.startswith(b"\x89PNG") else "jpg"
                    name = f"step_{step['step_num']}_{step['action_timestamp']}.{ending}"
                    (folder / name).write_bytes(data)
                    step["screenshot_file"] = name
    if last_action:
        last = _step(len(steps) + 1, datetime.now().timestamp(), last_action, "")
        steps.append(last | {"done": True, "reward": score})
    with (folder / "traj.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(step, ensure_ascii=False) + "\n" for step in steps)


def _step(number: int, time: float, action: object, response: str, **info: str) -> dict[str, Any]:
    return {
        "step_num": number,
        "action_timestamp": datetime.fromtimestamp(time).strftime("%Y%m%d@%H%M%S"),
        "action": action,
        "response": response,
        "reward": 0,
        "done": False,
        "info": info,
        "screenshot_file": None,
    }
