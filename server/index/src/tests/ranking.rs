//! Which file a search puts first, and why.

use super::Project;

/// Makes a report of a question, with words that no file has.
const STORY: &str = "\nlorem ipsum dolor sit amet lorem ipsum dolor sit amet lorem ipsum dolor sit amet
lorem ipsum dolor sit amet lorem ipsum dolor sit amet lorem ipsum dolor sit amet";

#[track_caller]
fn check(files: &[(&str, &str)], query: &str, expected: &[&str]) {
    let project = Project::new(files);
    assert_eq!(project.search(query), expected, "before storing");
    project.store();
    assert_eq!(project.search(query), expected);
}

#[test]
fn code_comes_before_its_declarations() {
    let files = [
        ("a.d.ts", "/** Retries the upload. */\nexport function upload(): void;\n"),
        ("b.js", "export function upload() {\n  if (failed) again();\n  return retries;\n}\n"),
    ];
    check(&files, "upload retries", &["b.js", "a.d.ts"]);
}

#[test]
fn a_source_with_logic_comes_before_one_that_only_tells_of_it() {
    let (logic, comment) = ("if price:\n    return\n", "# if price, return\n");
    check(&[("a.py", logic), ("b.py", comment)], "price", &["a.py", "b.py"]);
    check(&[("a.py", comment), ("b.py", logic)], "price", &["b.py", "a.py"]);
}

#[test]
fn a_report_finds_code_unless_its_title_asks_for_the_manual() {
    let files = [
        ("docs/use.md", "A proxy tunnels each request.\n"),
        ("net.c", "int f(int a) {\n  if (a) return proxy;\n  return tunnels;\n}\n"),
    ];
    check(&files, &format!("Proxy never tunnels{STORY}"), &["net.c", "docs/use.md"]);
    check(&files, &format!("Documentation: proxy never tunnels{STORY}"), &["docs/use.md", "net.c"]);
    check(&files, "proxy tunnels in the manual", &["docs/use.md", "net.c"]);
}

#[test]
fn in_a_report_the_words_of_the_projects_names_count_most() {
    let files = [("a.py", "# Perhaps.\n"), ("b.py", "# Price.\n"), ("c.py", "max_price = 1\n")];
    check(&files, "perhaps price", &["a.py", "b.py", "c.py"]);
    check(&files, &format!("perhaps price{STORY}"), &["b.py", "a.py", "c.py"]);
}

#[test]
fn the_comments_of_a_template_find_nothing() {
    let files = [(".github/ISSUE_TEMPLATE.md", "<!-- Please give steps. -->\n"), ("a.py", "price = 1\n")];
    check(&files, "Wrong price\n<!-- Please give steps. -->", &["a.py"]);
}

#[test]
fn what_the_best_hit_calls_is_lifted() {
    let helper = |name: &str| format!("package p\n// Of a price.\nfunc {name}() {{}}\n");
    let (left, right) = (helper("left"), helper("right"));
    for (called, expected) in [("left", ["pay.go", "a.go", "b.go"]), ("right", ["pay.go", "b.go", "a.go"])] {
        let caller = format!("package p\nfunc checkout(price int) {{ {called}() }}\n");
        check(&[("pay.go", &caller), ("a.go", &left), ("b.go", &right)], "checkout price", &expected);
    }
}

#[test]
fn a_name_alone_finds_its_definition_before_a_busy_user() {
    let user = format!("def run(a):\n{}", "    if a: return Ledger(a)\n".repeat(20));
    check(&[("a.py", &user), ("b.py", "class Ledger:\n    entries = []\n")], "Ledger", &["b.py", "a.py"]);
}
