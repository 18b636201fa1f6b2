"""An existing Linux machine, reached over SSH."""

from longdesk.vm.machines.spec import MachineSpec


class SshSpec(MachineSpec):
    """`ssh://user@host:port`, which may end in `?display=` and `:N`, `wayland-N` or `none`.

    The other computer needs no pip, root or internet. Its `~/.local/share/longdesk` and
    `~/.cache/longdesk` can be deleted between runs. An X desktop is preferred to a compositor, and
    `?display=:N` also reaches another user's display, if yours may open it.

    The `ssh` command reads your `~/.ssh/config`, with `Include` and `Match`. These options are
    honoured: `HostName`, `Port`, `User`, `IdentityFile`, `IdentitiesOnly`, `IdentityAgent`,
    `ProxyJump`, `ProxyCommand`, `HostKeyAlias`, `UserKnownHostsFile`, `GlobalKnownHostsFile`,
    `HashKnownHosts`, `StrictHostKeyChecking`, `ConnectTimeout`, `BatchMode`,
    `PubkeyAuthentication`, `PasswordAuthentication` and `KbdInteractiveAuthentication`.

    With no terminal, an unknown host key is refused even with `--yes`, unless
    `StrictHostKeyChecking` is `accept-new` or `no`. A changed or revoked key is refused whatever
    the configuration.
    """

    machine_class = f"{__name__}.machine:SshMachine"
    usage = "ssh://user@host[:port]"
    accepts_yes_flag = False  # Whether to trust a host's key is never answered in advance.

    @property
    def argument(self) -> str:
        return self.text

    def check(self) -> None:
        """The address is read, and refused, when the machine is opened."""
