"""A running machine, as those who use it see it."""

from longdesk.vm.computer.files import Files
from longdesk.vm.link import Link


class Computer:
    def __init__(self, link: Link, slowness: float = 1.0, has_screen: bool | None = None) -> None:
        """`slowness` multiplies every wait, for a machine under software emulation."""
        hello = link.hello
        self.link, self.slowness = link, slowness
        self.home = hello.home
        self.has_screen = bool(hello.display) if has_screen is None else has_screen
        self.files = Files(link, self.home)
