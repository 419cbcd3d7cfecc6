//! A story: a project and a model's script, in JSON, which a real editor is then driven through.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;
use serde_json::Value;

use super::{Filler, Home, Reply, assert_has, assert_lacks, home::Running, until_within};

/// An editor in a browser takes most of a minute to start.
const DEADLINE: Duration = Duration::from_secs(300);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Story {
    files: BTreeMap<String, String>,
    settings: Value,
    script: Vec<Step>,
    /// What a completion model replies, by the end of the text before the cursor.
    #[serde(default)]
    completions: BTreeMap<String, String>,
    /// Text that some request to the model must hold, and text that none may.
    #[serde(default)]
    sent: Vec<String>,
    #[serde(default)]
    never_sent: Vec<String>,
    /// If there are any, the story begins with the chat that the first release stored, and the user must see these.
    #[serde(default)]
    shown_of_stored_chat: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    thought: Option<String>,
    text: String,
    /// Each is a tool's name and its arguments.
    calls: Vec<(String, Value)>,
    /// The reply stops after its first words, until a file of this name exists in the home folder.
    until: Option<String>,
}

impl Story {
    /// One that every editor plays.
    pub(crate) fn named(name: &str) -> Self {
        Self::of("", name)
    }

    /// One in an editor's own folder of `tests`, or else a shared one.
    pub(crate) fn of(editor: &str, name: &str) -> Self {
        let read = |editor| fs::read_to_string(Self::folder(editor).join(format!("{name}.json")));
        serde_json::from_str(&read(editor).or_else(|_| read("")).unwrap()).unwrap()
    }

    pub(crate) fn folder(editor: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(editor).join("stories")
    }

    /// Sets the stage, has `drive` act the user's part, and checks what the model was sent.
    pub(crate) fn play(self, drive: impl FnOnce(&Home)) {
        let mut home = Home::new([]).with_settings(self.settings);
        let filler = (!self.completions.is_empty()).then(|| Filler::start(self.completions));
        if let Some(filler) = &filler {
            let mut settings: Value = serde_json::from_str(&fs::read_to_string(home.settings_file()).unwrap()).unwrap();
            let Value::Object(more) = filler.settings() else { unreachable!() };
            settings.as_object_mut().unwrap().extend(more);
            home = home.with_settings(settings);
        }
        if !self.shown_of_stored_chat.is_empty() {
            home.unpack(1);
            let moved = "DELETE FROM cron_jobs; UPDATE sessions SET project = '{new}' WHERE title LIKE 'Mend the sum%';
        UPDATE log SET record = replace(record, '/tmp/pairls-format-1/project', '{new}')";
            home.database().execute_batch(&moved.replace("{new}", home.project.to_str().unwrap())).unwrap();
            home.variables.push(("PAIRLS_SHOWN", self.shown_of_stored_chat.join("\n")));
        }
        self.files.iter().for_each(|(name, text)| home.write(name, text));
        home.model.script(self.script.into_iter().map(|step| {
            let calls = step.calls.into_iter().map(|(name, arguments)| (name, arguments.to_string())).collect();
            let signal = step.until.map(|name| home.root.join(name));
            let midway = signal.map(|signal| {
                Box::new(move || until_within(DEADLINE, "a signal", || signal.exists().then_some(()))) as _
            });
            Reply { thought: step.thought, text: step.text, calls, midway, ..Reply::default() }
        }));
        drive(&home);
        home.model.assert_no_faults();
        assert_eq!(home.model.steps_left(), 0, "some steps were never asked for");
        let requests = Value::from(home.model.requests()).to_string();
        let as_json = |text: &str| Value::from(text).to_string().trim_matches('"').to_owned();
        self.sent.iter().for_each(|text| assert_has(&requests, &as_json(text)));
        self.never_sent.iter().for_each(|text| assert_lacks(&requests, &as_json(text)));
    }
}

/// Makes a test of each story that an editor plays, and one that fails if a story in its folder has none.
macro_rules! stories {
    ($editor:literal, $driver:literal, $program:expr, [$($story:ident),* $(,)?]) => {
        mod story {
            use crate::support::*;

            $(#[test]
            fn $story() {
                Story::of($editor, stringify!($story)).play(|home| home.drive(&$program, $driver, stringify!($story)));
            })*

            #[test]
            fn none_is_forgotten() {
                for file in Story::folder($editor).read_dir().unwrap().map(|file| file.unwrap().path()) {
                    assert!([$(stringify!($story)),*].contains(&file.file_stem().unwrap().to_str().unwrap()), "{file:?}");
                }
            }
        }
    };
}

pub(crate) use stories;

impl Home {
    pub(crate) fn shown_of_stored_chat(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().filter(|(name, _)| *name == "PAIRLS_SHOWN").flat_map(|(_, texts)| texts.lines())
    }

    /// Runs a story's driver, which is a file under `tests`, and shows what it prints.
    #[track_caller]
    pub(crate) fn drive(&self, program: &[&str], driver: &str, story: &str) {
        let mut command = self.command(program[0]);
        command.args(&program[1..]).arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(driver)).arg(story);
        command.envs(std::env::vars().filter(|(name, _)| name.starts_with("PAIRLS_")));
        command.stdout(std::process::Stdio::inherit()).stderr(std::process::Stdio::inherit());
        let mut running = Running(command.spawn().unwrap());
        let status = until_within(DEADLINE, story, || running.0.try_wait().unwrap());
        assert!(status.success(), "the story `{story}` failed");
    }
}
