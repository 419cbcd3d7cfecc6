//! Each language's query, and how its imports find their files.

use std::{collections::BTreeSet, fmt::Write, fs, path::Path};

use super::Project;
use crate::{Language, syntax::Syntax};

#[test]
fn every_language_has_a_sample_with_a_known_outline() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/tests/samples");
    let names: BTreeSet<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    let (mut found, mut covered) = (String::new(), BTreeSet::new());
    for name in &names {
        let text = fs::read_to_string(folder.join(name)).unwrap();
        let language = Language::of(name.trim_end_matches(".txt"), &text).unwrap();
        let syntax = Syntax::of(language, &text, true).unwrap();
        covered.insert(language.name);
        writeln!(found, "== {name}").unwrap();
        for symbol in &syntax.symbols {
            let (indent, kind) = ("  ".repeat(symbol.depth), symbol.kind.name());
            writeln!(found, "{indent}{kind} {} {}-{}", symbol.full_name(), symbol.first_line, symbol.last_line)
                .unwrap();
            assert!(
                text.lines().nth(symbol.spot.line - 1).unwrap()[symbol.spot.column..].starts_with(&symbol.name),
                "{symbol}"
            );
        }
        let calls: Vec<_> = syntax.calls.iter().map(|call| &text[call.clone()]).collect();
        writeln!(found, "imports {:?}\ncalls {calls:?}\n", syntax.imports).unwrap();
    }
    assert_eq!(covered.len(), Language::all().len());
    expect_test::expect_file!["outlines.txt"].assert_eq(&found);
}

#[test]
fn a_script_is_known_by_its_first_line_and_a_header_by_its_text() {
    let name = |path, text| Language::of(path, text).map(|language| language.name);
    assert_eq!(name("bin/run", "#!/usr/bin/env python3\n"), Some("python"));
    assert_eq!(name("bin/run", "#!/bin/sh -e\n"), Some("bash"));
    assert_eq!(name("a.h", "namespace a {\n}\n"), Some("cpp"));
    assert_eq!(name("a.h", "struct class *a;\n"), Some("c"));
    assert_eq!(name("MAIN.CPP", ""), Some("cpp"));
    assert_eq!(name("notes.md", "#!/bin/sh\n"), None);
}

#[test]
fn macros_around_a_definition_do_not_hide_it() {
    let rust = "cfg_net! {\n    pub struct Stream;\n    impl Stream {\n        cfg_a! {\n            fn inner() {}\n        }\n    }\n}\n\
                cfg_if::cfg_if! {\n    if #[cfg(unix)] {\n        fn one() {}\n    } else {\n        fn other() {}\n    }\n}\n\
                lazy_static! {\n    static ref TABLE: u8 = 1;\n}\n";
    let cpp = "class MY_API Widget : public Base {\n  Q_OBJECT\npublic:\n  void draw() { int local = 0; }\n};\n";
    let project = Project::new(&[("a.rs", rust), ("a.hpp", cpp)]);
    let outline = |name| {
        project
            .ask(|view| view.outline(&project.path(name)))
            .unwrap()
            .iter()
            .map(|symbol| symbol.full_name())
            .collect::<Vec<_>>()
    };
    assert_eq!(outline("a.rs"), ["Stream", "Stream.inner", "one", "other", "TABLE"]);
    assert_eq!(outline("a.hpp"), ["Widget", "Widget.draw"]);
}

#[test]
fn references_leave_out_comments_and_strings() {
    let files = [
        (
            "a.rs",
            "fn f() {\n    total(1); // total\n    let _ = (\"total\", r#\"total\"#, subtotal);\n}\n/// total\nfn g() {}",
        ),
        ("a.py", "'''total'''\nf'{total}'\n# total\n'total'"),
        ("a.ts", "/* total */\n`${total}`;\n`total`; 'total'; /total/;"),
        ("a.tsx", "<b>total</b>;\n<b>{total}</b>"),
        ("a.go", "package a // total\nvar _ = total\nvar _ = `total` + \"total\""),
        ("a.c", "/* total */\nint a = total;\nchar *b = \"total\";"),
        ("A.java", "/** total */\nclass A { int a = total;\nString b = \"total\"; }"),
        ("a.cs", "// total\nclass A { int a = total;\nstring b = @\"total\" + \"total\"; }"),
        ("a.rb", "# total\n\"#{total}\"\n'total'\n<<~A\n  total\nA\n"),
        ("a.php", "total <?php // total\ntotal();\n'total'; \"total\";"),
        ("a.kt", "// total\nval a = total\nval b = \"total\""),
        ("a.lua", "-- total\ntotal()\nlocal a = [[total]] .. 'total'"),
        ("a.sh", "# total\necho \"$total\"\necho 'total' \"total\""),
        ("a.tf", "# total\nlocals { a = var.total }\nlocals { b = \"total\" }"),
        ("a.gradle", "// total\ntotal()\ndef a = 'total' + \"total\""),
        ("a.cmake", "# total\ntotal()\nmessage(\"total\")"),
    ];
    let crate::References { found, is_cut, .. } = Project::new(&files).ask(|view| view.references("total", 100));
    let found: Vec<_> = found.iter().map(|reference| (reference.path.as_str(), reference.spot.line)).collect();
    let expected: BTreeSet<_> = files.iter().map(|(name, _)| (*name, 2)).collect();
    assert_eq!((found, is_cut), (expected.into_iter().collect(), false));
}

/// The first file imports those of the others that are marked with `>`, and no more.
#[track_caller]
fn check_imports(importer: &str, text: &str, others: &str) {
    let project = Project::new(&[(importer, text)]);
    others.split(' ').for_each(|other| project.write(other.trim_start_matches('>'), ""));
    let dependencies = |name: &str| project.ask(|view| view.dependencies(&project.path(name))).unwrap();
    let imported: BTreeSet<_> = others.split(' ').filter_map(|other| other.strip_prefix('>')).collect();
    assert_eq!(dependencies(importer).imports, Vec::from_iter(imported));
    for other in others.split(' ') {
        let expected = Vec::from_iter(other.starts_with('>').then_some(importer));
        assert_eq!(dependencies(other.trim_start_matches('>')).dependents, expected, "{other}");
    }
}

#[test]
fn imports_find_their_files() {
    check_imports(
        "src/shop/cart/view.py",
        "import json\nfrom . import model\nfrom .. import VERSION\nfrom shop.tax import rate\nimport tools\n",
        "src/shop/cart/json.py src/shop/cart/__init__.py >src/shop/cart/model.py >src/shop/__init__.py >src/shop/tax.py other/tax.py >src/tools.py",
    );
    check_imports(
        "web/app/main.ts",
        "import a from './a.js'; import b from '../lib'; import c from '@/ui/button'; import r from 'react'; import './x.service';",
        ">web/app/a.ts web/a.ts >web/lib/index.tsx >web/ui/button.tsx vendor/x/react.js >web/app/x.service.ts web/app/a.py",
    );
    check_imports(
        "core/src/parse.rs",
        "mod lexer; use crate::{tree::Node, error}; use super::span::Span; use std::io;",
        ">core/src/parse/lexer.rs core/src/lexer.rs >core/src/tree/mod.rs >core/src/error.rs cli/src/error.rs >core/src/span.rs core/src/io.rs",
    );
    check_imports(
        "cli/src/run.rs",
        "use crate::Options; use shop_core::Cart;",
        ">cli/src/main.rs >core/src/lib.rs web/src/lib.rs",
    );
    check_imports(
        "net/tcp.c",
        "#include \"tcp.h\"\n#include <sys/list.h>\n#include <stdio.h>\n",
        ">net/tcp.h fs/tcp.h >include/sys/list.h lib/list.c",
    );
    check_imports(
        "cmd/main.go",
        "package main\nimport (\"log\"\n\"example.com/shop/store\")\n",
        ">store/a.go >store/b.go store/a_test.go util/log/log.go",
    );
    check_imports(
        "src/main/java/a/App.java",
        "import b.c.Cart; import java.util.List;",
        ">src/main/java/b/c/Cart.java src/main/java/b/List.java",
    );
    check_imports("lua/shop/init.lua", "require('shop.cart')", ">lua/shop/cart.lua cart.lua");
    check_imports(
        "main.tf",
        "module \"net\" { source = \"./modules/net\" }",
        ">modules/net/main.tf >modules/net/vars.tf modules/db/main.tf",
    );
    check_imports("CMakeLists.txt", "add_subdirectory(core)\n", ">core/CMakeLists.txt cli/CMakeLists.txt");
    check_imports(
        "src/App.php",
        "<?php use Shop\\Model\\Cart; require __DIR__ . '/boot.php';",
        ">src/Model/Cart.php >src/boot.php",
    );
}
