"""What Office files save as something other than its characters: symbols and equations."""

import re

from longdesk.documents.markup import Element, attributes, child, children, local

GREEK = "αβχδεφγηιϕκλμνοπθρστυϖωξψζ", "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ"
SYMBOL_FONTS = {
    "symbol": {code: chr(code) for code in b"!#%&()*+,./0123456789:;<=>?[]_{|}"}
    | dict(enumerate(GREEK[0], ord("a")))
    | dict(enumerate(GREEK[1], ord("A")))
    | dict(
        zip(b"-\xa3\xa5\xac\xae\xb0\xb1\xb3\xb4\xb7\xb8\xb9\xbb\xd6", "−≤∞←→°±≥×•÷≠≈√", strict=True)
    ),
    "wingdings": dict(zip(b"\x6f\x71\xa8\x78\xfd\xfe\xfb\xfc\xa7\xe0", "☐☐☐☒☒☑✗✓▪→", strict=True)),
    "wingdings 2": dict(zip(b"\xa3\x4f\x50\x51\x52\x53\x54", "☐✗✓☒☑☒☒", strict=True)),
    "wingdings 3": {},
    "webdings": {},
}
PRIVATE = range(0xF020, 0xF100)
FORMS = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "sPre": "_{sub}^{sup} {e}",
    "limLow": "{e}_{lim}",
    "limUpp": "{e}^{lim}",
    "rad": "{deg}√{e}",
    "func": "{fName} {e}",
    "nary": "{sign}_{sub}^{sup} {e}",
    "acc": "{e}{sign}",
    "bar": "bar({e})",
}
USUAL_SIGNS = {"nary": "∫", "acc": "\u0302"}


def in_font(text: str, font: str) -> str:
    """A symbol font draws other things than the letters that are saved: its "m" is a μ."""
    if (known := SYMBOL_FONTS.get(font.lower())) is None:
        return text

    def drawn(code: int) -> str:
        if code > 0xFF and code not in PRIVATE:
            return chr(code)
        code &= 0xFF
        return chr(code) if code <= 0x20 else known.get(code, f"({font} {code:02X})")

    return "".join(drawn(ord(letter)) for letter in text)


def equation(element: Element | None) -> str:
    """On one line, as in `(a+b)/2`."""
    if element is None:
        return ""
    name = local(element.tag)

    def setting(key: str, usual: str) -> str:
        return attributes(child(element, f"{name}Pr/{key}")).get("val", usual)

    def each(tag: str, separator: str) -> str:
        return separator.join(map(equation, children(element, tag)))

    if name in FORMS:
        parts = {key: _grouped(each(key, "")) for key in re.findall(r"\w+(?=})", FORMS[name])}
        form = "binom({num}, {den})" if setting("type", "") == "noBar" else FORMS[name]
        text = form.format_map(parts | {"sign": setting("chr", USUAL_SIGNS.get(name, ""))})
        return f"({text})" if name == "f" else re.sub(r"[_^](?=[\^ ])", "", text)
    if name == "d":
        return setting("begChr", "(") + each("e", setting("sepChr", "|")) + setting("endChr", ")")
    if name in ("m", "mr", "eqArr"):
        return f"[{each('mr' if name == 'm' else 'e', ', ')}]"
    if name == "del":
        return f"(tracked deletion: {''.join(element.itertext())})"
    return element.text or "" if name == "t" else "".join(map(equation, element))


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"\w*|\([^()]*\)", text) else f"({text})"
