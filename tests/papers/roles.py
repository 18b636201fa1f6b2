"""Scripted agents that work on both sides of a comparison: the loop and the baseline."""

from tests.support.jobs import blocked, call, one_round


def doing(request, command):
    if "finish" not in request.tool_names:
        return one_round(request, command)
    if request.turn:
        return call("finish", outcome="done", answer="Done.")
    return call("bash", command=command)


def giving_up(request):
    if "finish" in request.tool_names:
        return call("finish", outcome="gave_up", answer="No.")
    return blocked("stalled")
