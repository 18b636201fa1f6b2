"""Local virtual machines under QEMU."""
