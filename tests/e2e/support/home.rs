//! A throwaway user, with one project and a scripted model.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use pairls_os::paths::{canonical, slashed};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Model, Reply, assert_lacks, until};

/// This build's, unless `PAIRLS_BIN` names another, such as a release's.
pub(crate) fn binary() -> String {
    std::env::var("PAIRLS_BIN").unwrap_or(env!("CARGO_BIN_EXE_pairls").to_owned())
}

pub(crate) struct Home {
    pub(crate) root: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) model: Model,
    pub(crate) variables: Vec<(&'static str, String)>,
    _folder: TempDir,
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A process that is killed if its test fails.
pub(crate) struct Running(pub(crate) Child);

/// Files' paths and their contents, with any byte outside ASCII escaped.
pub(crate) type Tree = std::collections::BTreeMap<String, String>;

pub(crate) fn tree<const N: usize>(files: [(&str, &str); N]) -> Tree {
    files.into_iter().map(|(path, text)| (path.to_owned(), text.as_bytes().escape_ascii().to_string())).collect()
}

pub(crate) fn allow_all() -> Value {
    json!({ "permissions": [{ "permission": "*", "pattern": "*", "action": "allow" }] })
}

impl Home {
    pub(crate) fn new<const N: usize>(files: [(&str, &str); N]) -> Self {
        Self::within(tempfile::tempdir().unwrap(), files)
    }

    /// For a test of the sandbox, which lets any command write in a temporary folder.
    pub(crate) fn outside_temporary_folders<const N: usize>(files: [(&str, &str); N]) -> Self {
        let places = [env!("CARGO_TARGET_TMPDIR").into(), std::env::home_dir().unwrap()];
        let place = places.iter().find(|place| !place.starts_with("/tmp") && !place.starts_with("/var/tmp"));
        Self::within(tempfile::tempdir_in(place.expect("both the build and HOME are temporary")).unwrap(), files)
    }

    /// At a path that is always the same, since what pairls stores names it. The lock keeps other test runs out.
    pub(crate) fn at_fixed_path(name: &str) -> (fs::File, Self) {
        let (path, lock) = (Path::new("/tmp").join(name), fs::File::open("/tmp").unwrap());
        lock.lock().unwrap();
        let _ = fs::remove_dir_all(path);
        (lock, Self::within(tempfile::Builder::new().prefix(name).rand_bytes(0).tempdir_in("/tmp").unwrap(), []))
    }

    /// Fills this home with what a released pairls stored in that format.
    pub(crate) fn unpack(&self, format: u32) {
        self.run_program("tar", &["-xzf", &Self::archive_of(format), "--no-same-owner", "-C", ".."]).exited(0);
    }

    pub(crate) fn archive_of(format: u32) -> String {
        format!("{}/tests/formats/{format}.tar.gz", env!("CARGO_MANIFEST_DIR"))
    }

    fn within<const N: usize>(folder: TempDir, files: [(&str, &str); N]) -> Self {
        let (root, model) = (canonical(folder.path()).unwrap(), Model::start());
        let variables = vec![
            ("GENERIC_OPENAI_BASE_URL", format!("{}/v1", model.origin)),
            // So that looking for a local server finds only this test's.
            ("OLLAMA_HOST", model.origin.clone()),
            ("LLAMA_SERVER_BASE_URL", format!("{}/v1", model.origin)),
        ];
        let home = Self { project: root.join("project"), root, model, variables, _folder: folder };
        fs::create_dir(&home.project).unwrap();
        for (name, text) in files {
            home.write(name, text);
        }
        home.with_settings(json!({}))
    }

    /// The model is the scripted one unless `settings` name another.
    pub(crate) fn with_settings(self, mut settings: Value) -> Self {
        settings.as_object_mut().unwrap().entry("model").or_insert("generic_openai/scripted".into());
        self.write(self.settings_file(), settings.to_string());
        self
    }

    /// With one provider moved to the scripted server, under `path`.
    pub(crate) fn with_provider(model: &str, path: &str, more: &Value) -> Self {
        let home = Self::new([("a", "apple\n")]);
        let mut provider =
            json!({ "options": { "baseURL": format!("{}{path}", home.model.origin), "apiKey": "made-up-key" } });
        for (key, value) in more.as_object().into_iter().flatten() {
            match key.strip_prefix("options.") {
                Some(option) => provider["options"][option] = value.clone(),
                None => provider[key] = value.clone(),
            }
        }
        home.with_settings(json!({ "model": model, "provider": { model.split('/').next().unwrap(): provider } }))
    }

    pub(crate) fn settings_file(&self) -> PathBuf {
        self.root.join(".config/pairls/config.json")
    }

    /// As another program would open it. pairls must have made it.
    pub(crate) fn database(&self) -> pairls_store::rusqlite::Connection {
        pairls_store::rusqlite::Connection::open(self.database_file()).unwrap()
    }

    pub(crate) fn database_file(&self) -> PathBuf {
        self.root.join(".local/share/pairls/pairls.db")
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.project.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub(crate) fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(name)).unwrap()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.project.join(name).symlink_metadata().is_ok()
    }

    /// The names at the top of the project.
    pub(crate) fn names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.project.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub(crate) fn tree(&self) -> Tree {
        let entries = ignore::WalkBuilder::new(&self.project).standard_filters(false).build().map(Result::unwrap);
        let named = |path: &Path| {
            let content = fs::read(path).unwrap().escape_ascii().to_string();
            (slashed(path.strip_prefix(&self.project).unwrap()).into_owned(), content)
        };
        entries.filter(|entry| !entry.file_type().unwrap().is_dir()).map(|entry| named(entry.path())).collect()
    }

    /// Runs `git` and the rest of a shell line, under an identity that pairls itself does not get.
    #[track_caller]
    pub(crate) fn git(&self, line: &str) {
        let git =
            r#"git() { command git -c user.name=Test -c user.email=test@example.com -c maintenance.auto=false "$@"; }"#;
        self.run_program("sh", &["-c", &format!("{git}; git {line}")]).exited(0);
    }

    /// A program as this user would run it, with pairls on the path.
    pub(crate) fn command(&self, program: &str) -> Command {
        let (own, usual) = (Path::new(&binary()).parent().unwrap().to_owned(), std::env::var_os("PATH").unwrap());
        let path = std::env::join_paths([own].into_iter().chain(std::env::split_paths(&usual))).unwrap();
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear().env("HOME", &self.root).env("PATH", path).env("LANG", "C.UTF-8");
        if cfg!(windows) {
            let needed = ["SystemRoot", "ProgramFiles", "PATHEXT", "TEMP", "TMP"];
            command.envs(needed.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
            command.env("USERPROFILE", &self.root);
        }
        command.envs(self.variables.clone()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn start(&self, arguments: &[&str]) -> Running {
        Running(self.command(&binary()).args(arguments).spawn().unwrap())
    }

    #[track_caller]
    pub(crate) fn run(&self, arguments: &[&str]) -> Finished {
        let finished = self.start(arguments).finish();
        self.model.assert_no_faults();
        finished
    }

    #[track_caller]
    pub(crate) fn run_program(&self, program: &str, arguments: &[&str]) -> Finished {
        Running(self.command(program).args(arguments).spawn().unwrap()).finish()
    }

    /// As on a system that forbids them.
    #[track_caller]
    pub(crate) fn run_without_namespaces(&self, arguments: &[&str]) -> Finished {
        let forbid =
            r#"for kind in user mnt net; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; exec pairls "$@""#;
        self.run_program("unshare", &[&["--map-root-user", "sh", "-c", forbid, "sh"], arguments].concat())
    }

    /// Runs a script of `tests/oracles`, which must be content, and returns its output.
    #[track_caller]
    pub(crate) fn oracle(&self, name: &str, arguments: &[&str]) -> String {
        let script = format!("{}/tests/oracles/{name}.py", env!("CARGO_MANIFEST_DIR"));
        self.run_program(&super::python(), &[&[script.as_str()], arguments].concat()).exited(0).stdout
    }

    /// A turn under `--yes` that must play the whole script and succeed. Returns the tool results.
    #[track_caller]
    pub(crate) fn turn(&self, script: impl IntoIterator<Item = Reply>) -> Vec<String> {
        self.turn_with(&["--yes", "Do the task."], script);
        self.model.results()
    }

    #[track_caller]
    pub(crate) fn turn_with(&self, arguments: &[&str], script: impl IntoIterator<Item = Reply>) -> Finished {
        self.model.script(script);
        let finished = self.run(&[&["run"], arguments].concat()).exited(0);
        assert_eq!(self.model.steps_left(), 0, "some steps were never asked for");
        finished
    }
}

impl Running {
    pub(crate) fn without_input(mut self) -> Self {
        self.0.stdin = None;
        self
    }

    #[cfg(unix)]
    pub(crate) fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), signal).unwrap();
    }

    #[track_caller]
    pub(crate) fn finish(mut self) -> Finished {
        fn collect(pipe: Option<impl Read + Send + 'static>) -> std::thread::JoinHandle<String> {
            std::thread::spawn(|| pipe.map(|pipe| std::io::read_to_string(pipe).unwrap()).unwrap_or_default())
        }
        self.0.stdin = None;
        let (stdout, stderr) = (collect(self.0.stdout.take()), collect(self.0.stderr.take()));
        let code = self.exit_code();
        let finished = Finished { code, stdout: stdout.join().unwrap(), stderr: stderr.join().unwrap() };
        assert_lacks(&finished.stderr, "panicked");
        finished
    }

    #[track_caller]
    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        until("the process to exit", || self.0.try_wait().unwrap()).code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Finished {
    #[track_caller]
    pub(crate) fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    pub(crate) fn events(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
