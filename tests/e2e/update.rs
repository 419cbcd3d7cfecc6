//! `pairls update`, against a release server on loopback.

use std::{env::consts, fs, os::unix::fs::MetadataExt, path::PathBuf};

use crate::support::{
    site::{IntoResponse, Site, data, moved},
    *,
};

const NEW: &str = "#!/bin/sh\necho pairls 99.0.0\n";

struct Installed {
    home: Home,
    binary: PathBuf,
    site: Site,
}

impl Installed {
    /// The release has this tag and program, and `tamper` changes its archive after the checksum is made.
    fn with_release(tag: &'static str, program: &str, tamper: fn(&mut Vec<u8>)) -> Self {
        Self::with_release_for(consts::ARCH, tag, program, tamper)
    }

    fn with_release_for(processor: &str, tag: &'static str, program: &str, tamper: fn(&mut Vec<u8>)) -> Self {
        let home = Home::new([("pairls-99/pairls", program), ("pairls-99/completions/pairls.bash", "")]);
        let system = if consts::OS == "macos" { "apple-darwin" } else { "unknown-linux-gnu" };
        let name = format!("pairls-{processor}-{system}.tar.gz");
        let pack = format!(r#"tar czf {name} pairls-99; mkdir bin; cp "$(command -v pairls)" bin; sha256sum {name}"#);
        let checksums = home.run_program("sh", &["-ec", &pack]).exited(0).stdout;
        let mut archive = fs::read(home.project.join(&name)).unwrap();
        tamper(&mut archive);
        let site = Site::start(move |visit| {
            let asset = |name: &str, path| json!({ "name": name, "browser_download_url": visit.address(path) });
            match &*visit.path {
                "/latest" => {
                    data(json!({ "tag_name": tag, "assets": [asset(&name, "/a"), asset("SHA256SUMS", "/sums")] }))
                }
                "/sums" => checksums.clone().into_response(),
                "/a" => moved("/stored"),
                _ => archive.clone().into_response(),
            }
        });
        let home = home.with_settings(json!({ "releases_url": site.at("/latest") }));
        Self { binary: home.project.join("bin/pairls"), home, site }
    }

    /// Returns all that it printed, and whether the binary is another file.
    #[track_caller]
    fn run(&self, arguments: &[&str], code: i32) -> (String, bool) {
        let before = self.binary.metadata().unwrap().ino();
        let finished = self.home.run_program(self.binary.to_str().unwrap(), arguments).exited(code);
        assert_eq!(self.binary.parent().unwrap().read_dir().unwrap().count(), 1);
        (finished.stdout + &finished.stderr, self.binary.metadata().unwrap().ino() != before)
    }
}

#[test]
fn a_newer_release_is_only_fetched_when_asked_for_and_takes_the_binarys_place() {
    for install in [&["update"][..], &["run", "/update install"]] {
        let installed = Installed::with_release("v99.0.0", NEW, |_| {});
        installed.run(&["run", "/status"], 0);
        assert_has(installed.run(&["update", "--check"], 0).0, "99.0.0 is out");
        assert_eq!(installed.site.paths(), ["/latest"]);

        installed.home.write("bin/.pairls-update-killed", "half");
        assert!(installed.run(install, 0).1);
        assert_eq!(installed.run(&["--version"], 0).0, "pairls 99.0.0\n");
    }
}

#[test]
fn a_release_that_is_old_damaged_or_cannot_run_changes_nothing() {
    let check = |installed: Installed, code, part| {
        let (printed, is_replaced) = installed.run(&["update"], code);
        assert_has(printed, part);
        assert!(!is_replaced);
    };
    check(Installed::with_release("v0.0.9", NEW, |_| {}), 0, "is the latest");
    check(Installed::with_release("v99.0.0", NEW, |archive| archive.truncate(40)), 1, "does not match its checksum");
    check(Installed::with_release("v99.0.0", "#!/bin/sh\nexit 1\n", |_| {}), 1, "does not run here");
    let for_other_machines = Installed::with_release_for("sparc", "v99.0.0", NEW, |_| {});
    assert_has(for_other_machines.run(&["update", "--check"], 1).0, "has no archive for");
    check(for_other_machines, 1, "has no archive for");
}

#[test]
fn a_projects_broken_settings_do_not_stop_an_update() {
    let installed = Installed::with_release("v99.0.0", NEW, |_| {});
    installed.home.write(".pairls/config.json", "{ broken");
    assert!(installed.run(&["update"], 0).1);
}

#[test]
fn a_project_cannot_name_the_release_server() {
    let site = Site::start(|_| data(json!({})));
    let home = Home::new([(".pairls/config.json", &json!({ "releases_url": site.origin }).to_string())]);
    assert_has(home.run(&["update"]).exited(2).stderr, "releases_url");
    assert!(site.visits().is_empty());
}
