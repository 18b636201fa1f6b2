"""What a suite's tasks take for granted beyond the plain desktop, for every kind of machine."""

from longdesk.vm.guest import software
from longdesk.vm.machines.profiles.osworld import OSWorldProfile
from longdesk.vm.machines.profiles.profile import Profile

PLAIN = Profile()
PROFILES: dict[str, Profile] = {"osworld": OSWorldProfile()}
LIBRARIES = {*software.DOCUMENT_MODULES, *software.BROUGHT_MODULES, *software.OTHER_MODULES}
COMMON = {
    *LIBRARIES,
    *" ".join(software.PROGRAMS_OF.values()).split(),
    *(name for profile in PROFILES.values() for name in profile.packages),
}
"""Names of software that a machine may well have come with."""
