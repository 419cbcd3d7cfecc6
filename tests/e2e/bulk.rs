//! `pairls run --patch`, and the examples that run it in bulk.

use crate::support::*;

#[test]
fn git_applies_the_patch_of_any_change_to_the_byte() {
    let files = [
        ("text", "a\r\nb\rc\nno end"),
        ("gone", "x\n"),
        ("tool", "x\n"),
        ("kind", "x"),
        ("dirty", "x\n"),
        (".gitignore", "built\n"),
    ];
    let mut home = Home::new([]);
    let top = home.project.clone();
    files.iter().for_each(|(name, text)| home.write(format!("pkg/{name}"), text));
    home.write("pkg/binary", b"\0\x01old");
    home.git("init -q && git add . && git commit -qm first && echo mine >> pkg/dirty && cp -a . ../other");
    home.project.push("pkg");
    let script = r#"printf 'a\r\nB\rc\nstill none' > text; rm gone kind; ln -s text kind; chmod +x tool; : > empty
        seq 1000 | gzip > binary; printf 'caf\351\n' > latin; mkdir 'a b'; echo x > 'a b/"é"'; echo x > built; echo KEY=plum > .env"#;
    home.write(home.root.join("script"), script);
    home.turn_with(&["--yes", "--patch", "out.patch", "Go."], [bash("sh ../../script"), write("new", "by tool\n")]);

    let patch = home.read("out.patch");
    assert!(["dirty", "built", "plum", "out.patch"].iter().all(|part| !patch.contains(part)), "{patch}");
    home.project = top;
    home.git("-C ../other apply \"$PWD/pkg/out.patch\" && rm pkg/out.patch pkg/built pkg/.env && git diff --no-index --exit-code pkg ../other/pkg");
}

#[test]
fn a_run_that_stops_short_leaves_its_patch_and_one_that_cannot_never_starts() {
    let home = Home::new([]);
    assert_has(home.run(&["run", "--patch", "absent/out", "Go."]).exited(2).stderr, "cannot write absent/out");
    home.model.script([write("a", "x\n"), write("b", "x\n")]);
    home.run(&["run", "--yes", "--max-steps", "1", "--patch", "../out", "Go."]).exited(3);
    assert_has(home.read("../out"), "+++ b/a\n@@ -0,0 +1 @@\n+x\n");
}

#[test]
fn oracles_take_the_workflow_and_the_job_in_the_docs() {
    let (home, examples) = (Home::new([]), format!("{}/docs/examples", env!("CARGO_MANIFEST_DIR")));
    let check = |program: &str, arguments: &[&str]| {
        home.run_program(&std::path::Path::new(&python()).with_file_name(program).display().to_string(), arguments)
            .exited(0)
    };
    check("check-jsonschema", &["--builtin-schema", "vendor.github-workflows", &format!("{examples}/workflow.yml")]);
    assert_has(
        check("kubernetes-validate", &["--strict", &format!("{examples}/job.yml")]).stdout,
        "passed for resource job/",
    );
}
