"""What a confined guest takes from its user: the time zone, the locale and trusted certificates.

Menus, messages and the shell's sort order stay as they are, so that prompts and saved routines
mean the same everywhere. Only a profile changes the order.
"""

import base64
import gzip
import json
from importlib import resources
from pathlib import Path

from longdesk.core.conventions import NEUTRAL
from longdesk.vm.isolation import certificates
from longdesk.vm.link import bundle
from longdesk.vm.machines import locales
from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.profiles.profile import Profile

PLAIN = "C.UTF-8"
ZONES = Path("/usr/share/zoneinfo")
TRUST = dict.fromkeys(certificates.VARIABLES, certificates.BUNDLE)
"""For programs that bring their own list of authorities."""
CHROMIUM_TEXTS = Path("/usr/lib/chromium/locales")
# Its own calls would count as refusals, and these go to hosts that a task may need as well.
QUIET_FLAGS = 'CHROMIUM_FLAGS="$CHROMIUM_FLAGS --gaia-url=https://sign-in.invalid"\n'
QUIET_POLICY = {"SearchSuggestEnabled": False, "NetworkPredictionOptions": 2}
CHROMIUM_LOCALE = """\
CHROMIUM_FLAGS="$CHROMIUM_FLAGS --force-ui-direction=ltr"
export LANGUAGE="${{LANGUAGE:-{language}}}" LC_MESSAGES=C
"""
# Under a decimal comma these would silently misread 1.50, which no script expects.
POINT_READERS = ("awk", "mawk", "sort")
READ_POINTS = b'#!/bin/sh\nLC_NUMERIC=C exec "/usr/bin/${0##*/}" "$@"\n'
SCRIPT, OURS = Path(__file__).with_name("localise.sh"), "/etc/longdesk/users-own"
# These are large, and the guest's own plain ones serve.
GUESTS_OWN = ("LC_COLLATE", "LC_CTYPE", "LC_MESSAGES")


class Localisation:
    def __init__(
        self, settings: MachineSettings, profile: Profile | None = None, built_in: str | None = None
    ) -> None:
        """`built_in` is for a guest that compiles its own locale: its name, or "" for none."""
        self._sorts = bool(profile and profile.sorts_by_locale)
        self.zone, self.locale = settings.timezone, settings.locale
        self.certificates = certificates.hosts_own()
        self.system_locale = built_in or locales.nearest(self.locale)
        needed = self.locale != NEUTRAL and built_in is None
        self.compiled = locales.compiled(self.system_locale) if needed else None
        self.has_locale = bool(built_in or self.compiled)
        if needed and not self.compiled:
            settings.notify(
                f"The machine's apps cannot be given the locale {self.locale}, because this "
                "computer lacks its sources. Run `longdesk setup`."
            )

    @property
    def environment(self) -> dict[str, str]:
        language = f"{self.system_locale}.UTF-8" if self.has_locale else PLAIN
        order = language if self._sorts else PLAIN
        return {"LANG": language, "LC_MESSAGES": PLAIN, "LC_COLLATE": order}

    @property
    def zone_file(self) -> Path:
        """Some systems keep old names, such as US/Eastern, in a package of their own."""
        file = ZONES / self.zone
        return (
            file if file.exists() else Path(str(resources.files("tzdata")), "zoneinfo", self.zone)
        )

    @property
    def chromium_texts(self) -> list[str]:
        """It takes up a locale only if it has texts for it, so these are to be the English ones."""
        if not self.has_locale or self.locale == "en_US":
            return []
        return [f"{self.locale.replace('_', '-')}.pak"]

    @property
    def files(self) -> dict[str, bytes]:
        """By their paths on the guest."""
        encoded = [base64.b64encode(each).decode() for each in self.certificates]
        policy, launcher = {**QUIET_POLICY, "CACertificates": encoded}, QUIET_FLAGS
        if self.has_locale:
            policy["ForcedLanguages"] = [self.locale.replace("_", "-"), self.locale.split("_")[0]]
            launcher += CHROMIUM_LOCALE.format(language=self.locale)
        return {
            "/etc/chromium.d/users-own": launcher.encode(),
            "/etc/chromium/policies/managed/users-own.json": json.dumps(policy).encode(),
        }

    def for_root(self, variables: dict[str, str]) -> tuple[list[str], bytes]:
        """For a guest with a system of its own: a script with its arguments, and its input."""
        authorities = certificates.as_bundle(self.certificates)
        exports = "".join(f"export {a}={b}\n" for a, b in variables.items())
        files = self.files | {
            f"{OURS}/zone": self.zone_file.read_bytes(),
            f"{OURS}/variables": exports.encode(),
            f"{OURS}/authorities": b"# From longdesk's host\n%b# End of the host's\n" % authorities,
        }
        folder = ""
        if self.has_locale:
            files |= {f"{OURS}/bin/{name}": READ_POINTS for name in POINT_READERS}
        if self.compiled:
            folder = (locales.INSTALLED / locales.folder_name(self.system_locale)).as_posix()
            parts = (part for part in self.compiled.iterdir() if part.name not in GUESTS_OWN)
            files |= {f"{folder}/{part.name}": part.read_bytes() for part in parts}
        archive = gzip.compress(bundle.tar_of({path[1:]: data for path, data in files.items()}))
        return [SCRIPT.read_text(), self.zone, folder, *self.chromium_texts], archive
