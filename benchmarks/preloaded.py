"""What every run loads. A trial that starts hundreds forks them from a process that has it all."""

from importlib import import_module

from longdesk.agent.loop.briefs import TEMPLATES

OURS = """agent.cli.main agent.cli.terminal agent.cli.commands.run agent.cli.commands.routine
agent.backends.claude.adapter agent.live.companion executors.cli.tools vm.machines.sandbox.machine
vm.isolation.gateway documents.text"""

for name in (*(f"longdesk.{name}" for name in OURS.split()), "genai_prices", "httpcore2"):
    import_module(name)
for name in TEMPLATES.list_templates(["j2"]):
    TEMPLATES.get_template(name)
