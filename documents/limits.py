"""How much a file from a guest may cost the host."""

MB = 1024 * 1024

#: The largest file that a role can read.
MAX_BYTES = 500 * MB
#: All the files of one query together.
MAX_JOINED_BYTES = 2048 * MB
#: Bytes that a document, or one member of an archive, may unpack to.
MAX_UNPACKED = 256 * MB
#: Members of an archive that is read.
MAX_MEMBERS = 50_000
#: Pixels of a picture that is read.
MAX_PIXELS = 100_000_000
#: Bytes of memory for one reading, query or comparison.
MAX_MEMORY = 1536 * MB
#: Processor time for one reading, query or comparison.
MAX_CPU_S = 30
#: Elapsed time for the same. It is longer, so that a busy host reads all that an idle one does.
MAX_WALL_S = 150
#: Characters that one reading shows. A role can ask for the next ones.
DEFAULT_LIMIT = 16_000
