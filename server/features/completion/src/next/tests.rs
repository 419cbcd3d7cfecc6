//! Edits that need no model, from the user's first change to the last place.

use std::fs;

use pairls_text::Unit;
use pairls_workspace::{TextChange, Workspace};

use super::{change, places::Search, target::Known};
use crate::cursor::Cursor;

/// The user makes the `typed` replacements, each at its first place, and then takes whatever is offered.
#[track_caller]
fn check(name: &str, text: &str, typed: &[(&str, &str)], expected: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    let workspace = Workspace::on_disk(folder.path(), &[]);
    let (path, mut text, mut offset) = (workspace.resolve(name), text.to_owned(), 0);
    workspace.buffers().open(&path, 0, &text);
    let retype = |text: &str| workspace.buffers().change(&path, 1, Unit::Utf8, [TextChange { range: None, text }]);
    for (old, new) in typed {
        (offset, text) = (text.find(old).unwrap(), text.replacen(old, new, 1));
        retype(&text);
    }
    let look_up = |name: &str, _: &_| {
        let text = workspace.text(&path).ok()??;
        let count = ["def ", "fn ", "func ", "function "]
            .iter()
            .map(|word| text.matches(&format!("{word}{name}(")).count())
            .sum();
        Some(Known { definitions: vec![path.clone(); count], files: Vec::new() })
    };
    for _ in 0..20 {
        let (changes, cursor) =
            (change::latest(&workspace.buffers().recent(), &path), Cursor::new(&workspace, &path, offset).unwrap());
        let Some(super::Offer { suggestion: edit, .. }) =
            (Search { workspace: &workspace, look_up: &look_up }).next(&changes, &cursor)
        else {
            break;
        };
        text.replace_range(edit.start..edit.end, &edit.text);
        offset = edit.start;
        retype(&text);
    }
    assert_eq!(text, expected);
}

/// The first `@` is renamed, and each `@` should follow. `#` is a namesake.
#[track_caller]
fn check_rename(name: &str, text: &str, [old, new]: [&str; 2]) {
    let start = &text[..text.find('@').unwrap()].replace('#', old);
    let typed = [(&*format!("{start}{old}"), &*format!("{start}{new}"))];
    check(name, &text.replace(['@', '#'], old), &typed, &text.replace('@', new).replace('#', old));
}

#[test]
fn a_local_is_renamed_within_its_scope() {
    let python = "def f(@):\n    g(#=@, b=a.#)\n    return f'{@} #' + @\n\ndef h(#):\n    return #\n";
    check_rename("a.py", python, ["cost", "price"]);
    check_rename("a.py", "def f():\n    @ = 1\n    @ = @ + 1\n    return lambda #: #\n", ["n", "count"]);
    check_rename(
        "a.rs",
        "fn f() {\n    if a {\n        let @ = 1;\n        // #.\n        @.g(\"#\", @);\n    }\n    g(#);\n}\n",
        ["x1", "y"],
    );
    check_rename("a.ts", "function f(@: number) {\r\n  return { #: @ };\r\n}\r\n", ["größe", "size"]);
    check_rename("a.go", "package a\nfunc f() int {\n\t@, err := g()\n\treturn @ + b.#\n}\n", ["val", "v"]);
    check_rename("a.c", "int f(char *@) {\n  return g(@, s->#);\n}\n", ["buf", "text"]);
    check_rename("A.java", "class A {\n  int f(int @) {\n    return this.# + @;\n  }\n}\n", ["size", "n"]);
}

#[test]
fn a_function_and_a_member_are_renamed_where_they_are_meant() {
    check_rename("a.py", "def @():\n    pass\n\ndef g(#):\n    #()\n\n@()\nb.#()\n", ["load", "read"]);
    check_rename("a.py", "class A:\n    def @(self):\n        return self.@() + cache.#(1)\n", ["get", "fetch"]);
    check_rename(
        "a.py",
        "class A:\n    def __init__(self, #):\n        self.@ = #\n\nprint(a.@)\n",
        ["max_size", "limit"],
    );
    check_rename("a.rs", "struct @;\nimpl @ {}\nfn f() -> @ { @ }\n", ["Old", "New"]);
    check_rename("a.js", "const @ = 1;\nf(@); /* # */\n", ["LIMIT", "MAX"]);
}

#[test]
fn a_member_is_known_by_the_type_of_what_it_is_reached_through() {
    check_rename(
        "a.rs",
        "struct S { @: u8 }\nimpl S {\n    fn f(&self, t: T) -> S { S { @: self.@ + t.# } }\n}\n",
        ["count", "total"],
    );
    check_rename("a.rs", "enum C { @ }\nfn f() -> C { D::#; C::@ }\n", ["Red", "Pink"]);
    check_rename(
        "a.go",
        "package a\ntype S struct{}\nfunc (s *S) @() {}\nfunc (s *S) F() { s.@(); t.#() }\n",
        ["Run", "Go"],
    );
    check_rename("a.ts", "class A {\n  @ = '';\n  f(el: Element) { el.# = this.@; }\n}\n", ["className", "kind"]);
    check_rename("a.py", "class P:\n    @: str\np = P(@='a')\nprint(p.@)\nother(#=1)\n", ["name", "title"]);
}

#[test]
fn shadows_shorthands_and_libraries_are_told_apart() {
    check_rename("a.rs", "fn f(@: &str) {\n    let # = @.trim();\n    g(#);\n}\n", ["s", "raw"]);
    check_rename("a.py", "import pandas as pd\ndef @(p):\n    return pd.#(p)\n@(1)\n", ["read_csv", "load"]);
    check_rename("a.py", "def bill(@):\n    return [# for # in a] + @\nbill(@=1)\n", ["cost", "price"]);
    check("a.ts", "const f = (a) => ({ a });\n", &[("(a", "(b")], "const f = (b) => ({ a: b });\n");
    check(
        "a.py",
        "def f():\n    a = 1\n    g(a)\ndef h(a): pass\n",
        &[("g(a", "g(b")],
        "def f():\n    b = 1\n    g(b)\ndef h(a): pass\n",
    );
}

#[test]
fn using_another_name_is_no_rename() {
    check("a.py", "def f(a, b):\n    g(a)\n    h(a)\n", &[("g(a", "g(b")], "def f(a, b):\n    g(b)\n    h(a)\n");
    check("a.py", "def f(a):\n    a = 1\n    h(a)\n", &[("a = 1", "b = 1")], "def f(a):\n    b = 1\n    h(a)\n");
}

#[test]
fn a_new_parameter_is_offered_to_each_call() {
    let calls = "f(1)\nf(g(2, 3))\nf(4, 5)\n'f(6)'\n";
    let with = "f(1, b)\nf(g(2, 3), b)\nf(4, 5)\n'f(6)'\n";
    check(
        "a.py",
        &format!("def f(a): pass\n{calls}"),
        &[("(a)", "(a, b: int)")],
        &format!("def f(a, b: int): pass\n{with}"),
    );
    check(
        "a.py",
        &format!("def f(a): pass\n{calls}"),
        &[("(a)", "(a, b=1)")],
        &format!("def f(a, b=1): pass\n{calls}"),
    );
    check("a.rs", "fn f() {}\nfn g() { f(); }\n", &[("f()", "f(n: u8)")], "fn f(n: u8) {}\nfn g() { f(n); }\n");
    let class = "class A:\n    def __init__(\n        self,\n    ): pass\nA()\n";
    check(
        "a.py",
        class,
        &[("self,", "self,\n        b,")],
        &class.replace("self,", "self,\n        b,").replace("A()", "A(b)"),
    );
    let typed = [("get(a", "get(a, timeout=5"), ("get(b", "get(b, timeout=5")];
    check(
        "a.py",
        "r.get(a)\nr.get(b)\nr.get(c)\nd.get(e)\n",
        &typed,
        "r.get(a, timeout=5)\nr.get(b, timeout=5)\nr.get(c, timeout=5)\nd.get(e)\n",
    );
    let typed = [("(a)", "(c, a)"), ("f(1)", "f(db, 1)")];
    check("a.js", "function f(a) {}\nf(1);\nf(2);\n", &typed, "function f(c, a) {}\nf(db, 1);\nf(db, 2);\n");
}

#[test]
fn what_differs_from_place_to_place_or_breaks_the_syntax_is_not_repeated() {
    let typed = [("a = None", "a: str = None"), ("b = None", "b: str = None")];
    check("a.py", "a = None\nb = None\nc = None\n", &typed, "a: str = None\nb: str = None\nc = None\n");
    let typed = [("A(1", "A.new(1"), ("A(2", "A.new(2")];
    check(
        "a.py",
        "class A(B): pass\nA(1)\nf(A(2))\nA(3)\n",
        &typed,
        "class A(B): pass\nA.new(1)\nf(A.new(2))\nA.new(3)\n",
    );
}

#[test]
fn a_change_that_was_made_twice_is_offered_where_it_fits() {
    let (text, typed) = ("a.unwrap();\nb.unwrap();\nc.unwrap();\nunwrap(d);\n", [(".unwrap()", "?"); 2]);
    check("a.rs", text, &typed[..1], "a?;\nb.unwrap();\nc.unwrap();\nunwrap(d);\n");
    check("a.rs", text, &typed, "a?;\nb?;\nc?;\nunwrap(d);\n");
    let typed = [("a = get", "a = await get"), ("b = get", "b = await get")];
    check(
        "a.js",
        "a = get(1)\nb = get(2)\nc = get(3)\n// d = get(4)\n",
        &typed,
        "a = await get(1)\nb = await get(2)\nc = await get(3)\n// d = get(4)\n",
    );
}
