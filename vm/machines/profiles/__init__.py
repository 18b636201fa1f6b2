"""What a suite's tasks take for granted beyond the plain desktop, for every kind of machine."""

from longdesk.vm.machines.profiles.osworld import OSWorldProfile
from longdesk.vm.machines.profiles.profile import Profile

PLAIN = Profile()
PROFILES: dict[str, Profile] = {"osworld": OSWorldProfile()}
