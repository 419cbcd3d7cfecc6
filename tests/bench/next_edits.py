"""Replays the repeated changes between two releases, and scores the next edits that pairls offers with no model.

    python3 tests/bench/next_edits.py PAIRLS OLD NEW [OLD NEW]...

OLD and NEW are folders. A repeated change is one replacement within a line of code that the new release has at three
places or more. A user makes it from the first place on, and asks for the next edit after each. They take an offer that
the new release agrees with. Any other is wrong: they then make the rest by hand, as they do where nothing is offered.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from pathlib import Path
from typing import Any

SUFFIXES = {".py", ".rs", ".js", ".ts", ".go", ".c", ".java"}
TOKEN = re.compile(r"\w+|\s+|.")
NOT_CODE = re.compile(
    r'''"""[\s\S]*?"""|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|(?<![&<\w])'(?:\\.|[^'\\\n])*'|(?://|# ).*'''
)
MIN_PLACES = 3
# So that no one sweeping change, and no one project, makes up the score.
MAX_PLACES = 12
MAX_CHANGES = 25
MAX_BYTES = 200_000


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    old: str
    new: str


class Editor:
    def __init__(self, program: str, root: Path, home: str) -> None:
        variables = {"HOME": home, "PATH": os.environ["PATH"]}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([program, "lsp"], stdin=pipe, stdout=pipe, env=variables)
        self.root, self.version = root, 0
        self.lines: dict[str, list[str]] = {}
        general = {"positionEncodings": ["utf-8"]}
        abilities = {"general": general, "experimental": {"pairls": {"panel": True}}}
        self.request("initialize", {"rootUri": root.as_uri(), "capabilities": abilities})
        self.send(method="initialized", params={})
        self.request("pairls/index/build", {})

    def send(self, **message: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        assert self.process.stdin
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self.send(id="ours", method=method, params=params)
        assert self.process.stdout
        while True:
            length = int(self.process.stdout.readline().split()[1])
            message = json.loads(self.process.stdout.read(length + 2))
            if message.get("id") == "ours":
                return message["result"]

    def text(self, file: str) -> list[str]:
        return self.lines.get(file) or read(self.root / file)

    def set_line(self, file: str, line: int, text: str) -> None:
        uri = (self.root / file).as_uri()
        if file not in self.lines:
            self.lines[file] = self.text(file)
            document = {"uri": uri, "languageId": "", "version": 0, "text": "\n".join(self.lines[file])}
            self.send(method="textDocument/didOpen", params={"textDocument": document})
        end = {"line": line, "character": len(self.lines[file][line].encode())}
        change = {"range": {"start": {"line": line, "character": 0}, "end": end}, "text": text}
        self.lines[file][line], self.version = text, self.version + 1
        versioned = {"uri": uri, "version": self.version}
        self.send(method="textDocument/didChange", params={"textDocument": versioned, "contentChanges": [change]})

    def next_edit(self, file: str, line: int) -> Place | None:
        at = {"textDocument": {"uri": (self.root / file).as_uri()}, "position": {"line": line, "character": 0}}
        for edit in self.request("pairls/edit/next", at)["edits"]:
            file = edit["textDocument"]["uri"].removeprefix(self.root.as_uri() + "/")
            start, end = edit["range"]["start"], edit["range"]["end"]
            old = self.text(file)[start["line"]].encode()
            new = old[: start["character"]] + edit["text"].encode() + old[end["character"] :]
            return Place(file, start["line"], old.decode(), new.decode())
        return None


def read(path: Path) -> list[str]:
    return path.read_text(errors="replace").split("\n") if path.is_file() else []


def replacement(old: str, new: str) -> tuple[str, str, int]:
    """What a line loses and gains, in whole words, and at which column."""
    before, after = TOKEN.findall(old), TOKEN.findall(new)
    head = len(os.path.commonprefix([before, after]))
    pairs = {pair for pair in zip(before, after) if pair[0] != pair[1]}
    tail = len(os.path.commonprefix([before[head:][::-1], after[head:][::-1]]))
    if len(before) == len(after) and len(pairs) == 1:
        return *pairs.pop(), len("".join(before[:head]))
    return (
        "".join(before[head : len(before) - tail]),
        "".join(after[head : len(after) - tail]),
        len("".join(before[:head])),
    )


def repeated_changes(old: Path, new: Path) -> list[list[Place]]:
    places: dict[tuple[str, str], list[Place]] = defaultdict(list)
    for path in sorted(old.rglob("*")):
        file = str(path.relative_to(old))
        if path.suffix not in SUFFIXES or not path.is_file() or path.stat().st_size > MAX_BYTES:
            continue
        before, after = read(path), read(new / file)
        if before == after:
            continue
        code = NOT_CODE.sub(lambda found: re.sub(".", "\0", found[0]), "\n".join(before)).split("\n")
        for tag, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes():
            for line, text in zip(range(start, end), after[first:last]):
                lost, gained, column = replacement(before[line], text)
                is_small = lost.split() != gained.split() and len(lost) + len(gained) < len(text) + 20
                is_code = "\0" not in code[line][max(column - 1, 0) : column + max(len(lost), 1)]
                if tag == "replace" and end - start == last - first and is_small and is_code:
                    places[lost, gained].append(Place(file, line, before[line], text))
    return [all for all in places.values() if len(all) >= MIN_PLACES][:MAX_CHANGES]


def verdict(offer: Place, places: list[Place], old: Path, new: Path) -> str:
    """Whether the new release has the edit in that line. If it has no line like that one, nothing tells."""
    before, after = read(old / offer.file), read(new / offer.file)
    runs = SequenceMatcher(None, before, after).get_opcodes()
    tag, _, _, first, last = next(run for run in runs if run[1] <= offer.line < run[2])
    if tag == "equal":
        return "wrong"
    is_listed = any((place.file, place.line) == (offer.file, offer.line) for place in places)
    lost, gained, column = replacement(offer.old, offer.new)
    # The gained text, with a word or a mark on each side.
    left, right = words(offer.new[:column])[-1:], words(offer.new[column + len(gained) :])[:1]
    edit = " ".join(["", *left, *words(gained), *right, ""])
    similar = get_close_matches(offer.new, after[first:last], n=1) + get_close_matches(
        offer.old, after[first:last], n=1
    )
    if is_listed:
        similar = [place.new for place in places if (place.file, place.line) == (offer.file, offer.line)]
    is_renamed = lost.isidentifier() and any(gained in words(line) and lost not in words(line) for line in similar)
    if is_renamed or any(edit in " ".join(["", *words(line), ""]) for line in similar):
        return "right" if is_listed else "also right"
    return "wrong" if similar else "dropped"


def words(text: str) -> list[str]:
    return [token for token in TOKEN.findall(text) if token.strip()]


def replay(editor: Editor, places: list[Place], old: Path, new: Path) -> Counter[str]:
    score: Counter[str] = Counter(changes=1)
    left, last, is_asking = places[1:], places[0], True
    editor.set_line(last.file, last.line, last.new)
    while left and score["places"] < MAX_PLACES and score["also right"] + score["dropped"] < MAX_PLACES:
        offer = editor.next_edit(last.file, last.line) if is_asking else None
        kind = verdict(offer, places, old, new) if offer else "missed"
        score[kind] += 1
        if kind == "wrong" and offer:
            print(
                f"  wrong at {offer.file}:{offer.line + 1}: {offer.old.strip()} => {offer.new.strip()}", file=sys.stderr
            )
            is_asking = False
        last = offer if offer and kind != "wrong" else left[0]
        editor.set_line(last.file, last.line, last.new)
        score["places"] += kind in ("right", "wrong", "missed")
        left = [place for place in left if editor.text(place.file)[place.line] != place.new]
    return score


def report(name: str, score: Counter[str]) -> None:
    right = score["right"] + score["also right"]
    judged = right + score["wrong"]
    figures = [score["changes"], score["places"], right, score["wrong"], score["dropped"]]
    shares = [f"{right / max(judged, 1):.1%}", f"{score['right'] / max(score['places'], 1):.1%}"]
    print("|", " | ".join(map(str, [name, *figures, *shares])), "|", flush=True)


def main(program: str, folders: list[Path]) -> None:
    print("| Release | Changes | Later places | Right | Wrong | In dropped lines | Precision | Recall |")
    print("| --- " * 8 + "|")
    total: Counter[str] = Counter()
    for old, new in zip(folders[::2], folders[1::2]):
        score: Counter[str] = Counter()
        with tempfile.TemporaryDirectory() as home:
            root = Path(shutil.copytree(old, Path(home, "project"))).resolve()
            (root / ".gitignore").touch()
            for places in repeated_changes(old, new):
                editor = Editor(program, root, home)
                score += replay(editor, places, old, new)
                editor.process.kill()
                editor.process.wait()
        report(new.name, score)
        total += score
    report("All", total)


if __name__ == "__main__":
    main(sys.argv[1], [Path(folder) for folder in sys.argv[2:]])
