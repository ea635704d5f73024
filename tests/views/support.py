"""What the tests of the three views share."""

import os
import shutil

from harness import ROOT

# Markup, quotes, escapes, line breaks, a reordering character, and bytes that aren't UTF-8.
AWKWARD_NAMES = [
    "</script><script>document.title='run'</script>",
    "<!--<script>",
    "<img src=x onerror=\"document.title='run'\"> &amp; </pre>",
    'quote" back\\slash } {a="b"} 1',
    "two\nlines\ttab\x1b[31m",
    "left\u202eright \u2028 日本語 🙂",
    "__proto__",
    os.fsdecode(b"bad\xff"),
    os.fsdecode(b"bad\xfe"),
    "x" * 900 + "1",
    "x" * 900 + "2",
]


def as_json_has_it(name):
    return os.fsencode(name).decode(errors="replace")


def debian_tool(name):
    path = shutil.which(name, path=f"{ROOT}/.deps/debian/usr/bin:{os.environ['PATH']}")
    assert path, f"{name} is missing; scripts/test installs it"
    return path
