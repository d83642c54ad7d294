"""Usage: embed.py web/index.html OUTPUT.c DEPFILE

Joins the page, its style sheet and its modules into one document, and writes that as two C arrays:
what comes before a trace's data, and after it. Meson needs Python anyway, and this spares the build
a JavaScript bundler. So a module may use only `import { ... } from './name.js'`, and `export`
before a function, a class or a const.
"""

import base64
import hashlib
import re
import sys
import zlib
from pathlib import Path

IMPORT = re.compile(r"^import (\{[\w\s,]*\}) from '\./(\w+)\.js';$", re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
STYLE = '<link rel="stylesheet" href="style.css">'
SCRIPT = '<script type="module" src="main.js"></script>'


def add_module(path, modules):
    """Each becomes a function that returns its exports, after those that it imports."""
    if path in modules:
        return
    text = path.read_text(encoding="utf-8")
    for _, name in IMPORT.findall(text):
        add_module(path.with_stem(name), modules)
    exports = ", ".join(name for _, name in EXPORT.findall(text))
    text = EXPORT.sub(r"\1", IMPORT.sub(r"const \1 = $\2;", text))
    if stray := re.search(r"^(import|export)\b.*|</script|<!--", text, re.MULTILINE):
        sys.exit(f"{path}: cannot embed {stray[0]}")
    modules[path] = f"const ${path.stem} = (() => {{\n{text}return {{ {exports} }};\n}})();\n"


def digest(text):
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def c_array(name, text):
    """Compressed, for the static binary's sake."""
    plain = text.encode()
    data = zlib.compress(plain, 9)
    lines = (",".join(map(str, data[at : at + 32])) for at in range(0, len(data), 32))
    array = "(const unsigned char[]){\n" + ",\n".join(lines) + "}"
    return f"const struct packed_text {name} = {{{len(plain)}, {len(data)}, {array}}};\n"


def main():
    index, output, depfile = map(Path, sys.argv[1:])
    sheet, modules = index.with_name("style.css"), {}
    add_module(index.with_name("main.js"), modules)
    style, script = sheet.read_text(encoding="utf-8"), "".join(modules.values())

    page = index.read_text(encoding="utf-8")
    page = page.replace("style-src 'self'", f"style-src {digest(style)}")
    page = page.replace("script-src 'self'", f"script-src {digest(script)}")
    head, tail = page.replace(STYLE, f"<style>{style}</style>").split(SCRIPT)
    tail = f'<script type="module">{script}</script>{tail}'
    output.write_text(
        '#include "page/html.h"\n' + c_array("html_head", head) + c_array("html_tail", tail)
    )
    paths = (str(path).replace(" ", r"\ ") for path in (sheet, *modules))
    depfile.write_text(f"{output}: {' '.join(paths)}\n")


if __name__ == "__main__":
    main()
