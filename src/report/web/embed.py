"""Inline a page's styles and scripts, and write it as the C strings of template.h.

Usage: embed.py PAGE OUTPUT
"""

import base64
import hashlib
import re
import sys
from pathlib import Path

STYLE = re.compile(r'<link rel="stylesheet" href="([^"]+)">')
SCRIPT = re.compile(r'<script src="([^"]+)"></script>')


def inline(page: Path) -> str:
    hashes = []

    def read(name: str) -> str:
        return (page.parent / name).read_text(encoding="utf-8")

    def script(match: re.Match[str]) -> str:
        source = read(match[1])
        digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
        hashes.append(f"'sha256-{digest}'")
        return f"<script>{source}</script>"

    text = STYLE.sub(lambda match: f"<style>\n{read(match[1])}</style>", read(page.name))
    return SCRIPT.sub(script, text).replace("SCRIPT_HASHES", " ".join(hashes))


def c_string(name: str, text: str) -> str:
    def literal(line: bytes) -> str:
        plain = (chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in line)
        return f'    "{"".join(plain)}"\n'

    return f"const char {name}[] =\n{''.join(map(literal, text.encode().splitlines(True)))};\n"


def main() -> None:
    before, after = inline(Path(sys.argv[1])).split("<!-- DATA -->")
    Path(sys.argv[2]).write_text(
        '#include "report/web/template.h"\n'
        + c_string("template_before_data", before)
        + c_string("template_after_data", after),
        encoding="ascii",
    )


if __name__ == "__main__":
    main()
