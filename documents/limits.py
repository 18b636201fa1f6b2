"""How much a file from a guest may cost the host."""

MB = 1024 * 1024

MAX_BYTES = 500 * MB
"""The largest file that is read."""
MAX_UNPACKED = 256 * MB
"""The most that a document, or one member of an archive, may unpack to."""
MAX_MEMBERS = 50_000
"""Of one archive."""
MAX_PIXELS = 100_000_000
"""Of one picture."""
MAX_MEMORY = 1536 * MB
"""Of the process that reads a file."""
MAX_CPU_S = 30
"""Processor time for one reading, query or comparison."""
MAX_WALL_S = 150
"""Well above the processor's share, so that a busy host refuses nothing that an idle one reads."""
DEFAULT_LIMIT = 16_000
"""Characters in one reading."""
