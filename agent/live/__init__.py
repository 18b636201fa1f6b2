"""The live screen and take-over, served by the process that holds a run.

Frames and input use the run's own connection and not VNC. That works on every kind of machine,
opens no further port, and lets us refuse input unless the agent is paused.
"""
