"""A tiny Go program without symbols: the tables that the linker would make, and no code."""

import struct

BASE, FUNCTION_BYTES, FRAME_BYTES = 0x400000, 0x20, 0x10
TOP_FRAME, SP_WRITE, WRAPPER = 1, 2, 21
# Each has a name, a kind and flags. From its fourth byte on it has a frame, and from its eighth
# on it is in an inlined call of main.inner.
FUNCTIONS = [
    ("main.leaf[go.shape.int]", 0, 0),
    ("runtime.asyncPreempt", 3, 0),
    ("main.caller", 0, 0),
    ("runtime.goexit", 8, TOP_FRAME),
    ("runtime.systemstack", 19, SP_WRITE),
    ("runtime.sigtramp", 0, TOP_FRAME),
    ("runtime.mcall", 12, SP_WRITE),
    ("main.wrapper", WRAPPER, 0),
]


def address(name, offset):
    return BASE + [each[0] for each in FUNCTIONS].index(name) * FUNCTION_BYTES + offset


def runs(quantum, *pairs):
    """Of pairs of a small value and the offset up to which it holds."""
    out, value, at = b"", -1, 0
    for new, end in pairs:
        change = new - value
        out += bytes([2 * change if change >= 0 else -2 * change - 1, (end - at) // quantum])
        value, at = new, end
    return out + b"\0"


def tables(quantum, is_old):
    """The six that moduledata lists, and the tree of inlined calls."""
    names = b"".join(name.encode() + b"\0" for name, _, _ in FUNCTIONS)
    parts = [
        runs(quantum, (0, 4), (FRAME_BYTES, FUNCTION_BYTES)),
        runs(quantum, (0, FUNCTION_BYTES)),
        runs(quantum, (10, 4), (11, 8), (30, FUNCTION_BYTES)),
        runs(quantum, (-1, 8), (0, FUNCTION_BYTES)),
    ]
    sizes, files, lines, inlined = (1 + sum(map(len, parts[:i])) for i in range(4))
    index, records = b"", b""
    for number, (name, kind, flags) in enumerate(FUNCTIONS):
        entry = number * FUNCTION_BYTES
        index += struct.pack("<II", entry, 8 * (len(FUNCTIONS) + 1) + len(records))
        label = names.index(name.encode())
        records += struct.pack("<II8x5I", entry, label, sizes, files, lines, 3, 0)
        records += bytes(0 if is_old else 4) + bytes([kind, flags, 0, 4])
        records += struct.pack("<3I4i", 0, 0, 0 if kind else inlined, -1, -1, -1, -1 if kind else 0)
    index += struct.pack("<II", len(FUNCTIONS) * FUNCTION_BYTES, 0)
    tree = struct.pack("<12xII" if is_old else "<4xII4x", len(names), 4)
    names += b"main.inner\0"
    return [names, bytes(4), b"/src/a.go\0", b"\0" + b"".join(parts), index + records, index], tree


def program(is_arm=False, is_old=False):
    quantum, start = (4 if is_arm else 1), 0x200
    slices, tree = tables(quantum, is_old)
    body = struct.pack("<IHBB", 0xFFFFFFF1 - is_old, 0, quantum, 8).ljust(72, b"\0")
    words = [BASE + start]
    for part, item_bytes in zip(slices, (1, 4, 1, 1, 1, 8)):
        words += [BASE + start + len(body), len(part) // item_bytes, len(part) // item_bytes]
        body += part
    words += [0, BASE, BASE + len(FUNCTIONS) * FUNCTION_BYTES, BASE] + [0] * (15 if is_old else 17)
    words.append(BASE + start + len(body))
    body += tree
    contents = {
        ".shstrtab": b"\0.shstrtab\0.go.buildinfo\0.noptrdata\0",
        ".go.buildinfo": b"\xff Go buildinf:\x08\x02".ljust(32, b"\0") + b"\x08go1.22.3",
        ".noptrdata": struct.pack(f"<{len(words)}Q", *words),
    }
    sections = bytes(64)
    for name, data in contents.items():
        at, kind = start + len(body), 3 if name == ".shstrtab" else 1
        label = contents[".shstrtab"].index(name.encode())
        sections += struct.pack("<IIQQQQ24x", label, kind, 2, BASE + at, at, len(data))
        body += data
    end = start + len(body)
    head = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack(
        "<HHIQQQI6H", 2, 183 if is_arm else 62, 1, 0, 64, end, 0, 64, 56, 1, 64, 4, 1
    )
    head += struct.pack("<II6Q", 1, 5, 0, BASE, BASE, end, end, 0x1000)
    return head.ljust(start, b"\0") + body + sections
