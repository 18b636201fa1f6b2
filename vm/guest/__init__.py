"""The program that runs on the guest. It needs only Python 3.9 and what `vm.bundle` brings."""
