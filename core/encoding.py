"""How a text file was saved."""

# Among more code pages than these the library only guesses, and a wrong guess is false evidence.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
LINE_ENDS = {"\r\n": "CRLF", "\n": "LF", "\r": "CR"}


def encoding_of(data: bytes) -> str | None:
    """The first of `ENCODINGS` that fits. UTF-16 and UTF-32 need their byte order mark."""
    from charset_normalizer import from_bytes  # Slow to load, and many runs never need it.

    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    return min((match.encoding for match in matches), key=ENCODINGS.index, default=None)


def count_line_ends(text: str) -> dict[str, int]:
    pairs = text.count("\r\n")
    return {"\n": text.count("\n") - pairs, "\r": text.count("\r") - pairs, "\r\n": pairs}
