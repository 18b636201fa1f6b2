"""Which keys give a character, for a VM's display, which passes on keys and not characters."""

from functools import cache

SHIFT, ALT_GR = (0xFFE1, 0x2A), (0xFE03, 0xB8)
"""Each is a keysym and a PC keyboard's code."""
CODES = [0x29, *range(0x02, 0x0E), *range(0x10, 0x1C), *range(0x1E, 0x29), *range(0x2B, 0x36), 0x56]
# Plain, with Shift and with AltGr, in the order of `CODES`. A space is a dead or an empty key.
LAYOUTS = {
    "us": (
        "`1234567890-=qwertyuiop[]asdfghjkl;'\\zxcvbnm,./",
        '~!@#$%^&*()_+QWERTYUIOP{}ASDFGHJKL:"|ZXCVBNM<>?',
    ),
    "gb": (
        "`1234567890-=qwertyuiop[]asdfghjkl;'#zxcvbnm,./\\",
        '¬!"£$%^&*()_+QWERTYUIOP{}ASDFGHJKL:@~ZXCVBNM<>?|',
        "    €",
    ),
    "de": (
        " 1234567890ß qwertzuiopü+asdfghjklöä#yxcvbnm,.-<",
        "°!\"§$%&/()=? QWERTZUIOPÜ*ASDFGHJKLÖÄ'YXCVBNM;:_>",
        "  ²³   {[]}\\ @ €        ~                  µ   |",
    ),
    "fr": (
        "²&é\"'(-è_çà)=azertyuiop $qsdfghjklmù*wxcvbn,;:!<",
        " 1234567890°+AZERTYUIOP £QSDFGHJKLM%µWXCVBN?./§>",
        "   #{[| \\^@]}  €",
    ),
}


@cache
def strokes(layout: str) -> dict[str, tuple[int, tuple[int, int] | None]]:
    """By character, its key's code and the modifier that it needs."""
    found = {
        character: (code, modifier)
        for level, modifier in zip(LAYOUTS[layout], (None, SHIFT, ALT_GR), strict=False)
        for character, code in zip(level, CODES, strict=False)
    }
    return found | {" ": (0x39, None)}
