//! The answers follow the files, whatever has been done to them or to the store.

use std::{collections::BTreeMap, fs, path::PathBuf};

use super::Project;
use crate::Filter;

/// Files are written, moved, deleted and typed in at random, while this index and another store now and then.
#[test]
fn answers_are_never_stale() {
    let (project, mut random) = (Project::new(&[]), fastrand::Rng::with_seed(7));
    let (other, buffers) = (project.other_index(), project.workspace.buffers());
    let (mut on_disk, mut unsaved) = (BTreeMap::<String, u8>::new(), BTreeMap::<String, u8>::new());
    // All texts have one length, so that only the time tells them apart.
    let text = |number: u8| format!("def name{number:03}(): shared\n");
    for step in 0..=u8::MAX {
        let [(folder, name), (other_folder, _)] = [(); 2]
            .map(|()| format!("d{}", random.u8(..3)))
            .map(|folder| (folder.clone(), format!("{folder}/f{}.py", random.u8(..4))));
        match random.u8(..12) {
            0..4 => {
                project.write(&name, text(step));
                on_disk.insert(name, step);
            }
            4 if on_disk.remove(&name).is_some() => fs::remove_file(project.path(&name)).unwrap(),
            5 if folder != other_folder && project.path(&folder).exists() => {
                let _ = fs::remove_dir_all(project.path(&other_folder));
                fs::rename(project.path(&folder), project.path(&other_folder)).unwrap();
                on_disk.retain(|name, _| !name.starts_with(&other_folder));
                on_disk =
                    on_disk.into_iter().map(|(name, number)| (name.replace(&folder, &other_folder), number)).collect();
            }
            6 => {
                buffers.open(&project.path(&name), 1, &text(step));
                unsaved.insert(name, step);
            }
            7 | 8 => unsaved.pop_first().into_iter().for_each(|(name, _)| buffers.close(&project.path(&name))),
            9 => project.store(),
            10 => assert!(other.build(|| true).unwrap()),
            _ => continue,
        }
        let expected: BTreeMap<_, _> =
            on_disk.iter().chain(&unsaved).map(|(name, number)| (name.clone(), format!("name{number:03}"))).collect();
        let mut symbols: Vec<_> = project
            .ask(|view| view.symbols("name", None, 100))
            .into_iter()
            .map(|symbol| (symbol.path, symbol.name))
            .collect();
        let mut hits = project.search("shared");
        symbols.sort();
        hits.sort();
        assert_eq!(
            (symbols, hits),
            (expected.clone().into_iter().collect(), expected.into_keys().collect()),
            "step {step}"
        );
    }
}

#[test]
fn what_is_stored_is_not_indexed_again() {
    let project = Project::new(&[("a.py", "def a(): ..."), ("b.py", "def b(): ...")]);
    project.store();
    project.write("b.py", "def c(): ...");
    let status = project.other_index().status().unwrap();
    assert_eq!((status.files, status.pending), (2, 1));
    fs::remove_file(project.path("b.py")).unwrap();
    project.store();
    assert_eq!(project.index.status().unwrap().symbols, 1);
}

#[test]
fn a_query_does_not_wait_for_another_writer() {
    let project = Project::new(&[("a.py", "def a(): ...")]);
    project.store();
    let lock = crate::store::Lock::try_in(&project.index.home.current().unwrap()).unwrap().unwrap();
    project.write("b.py", "def b(): ...");
    assert_eq!(project.definitions("b"), ["b.py:1"]);

    fs::remove_file(project.path("b.py")).unwrap();
    (0..100).for_each(|number| project.write(&format!("many/{number}.py"), "def many(): ..."));
    let hurried = project.index.query(
        &Filter::default(),
        || false,
        |view| Ok((view.definitions("a", 9)?.len(), view.notices().join(""))),
    );
    assert_eq!(hurried.unwrap(), (1, "The index is still being built, and lacks 100 of 101 files.".to_owned()));
    drop(lock);
    assert_eq!(project.definitions("many").len(), 100);
}

#[test]
fn secrets_and_ignored_files_stay_out_as_the_rules_change() {
    let secret = "def hidden(): ...";
    let project =
        Project::new(&[(".env", secret), (".env.example", secret), ("keys/a.py", secret), ("out/a.py", secret)]);
    project.store();
    project.write(".aiignore", "keys/\n");
    project.write(".gitignore", "out/\n");
    for name in [".env.local", "keys/new.py", "out/new.py", ".git/hook.py", "../outside.py"] {
        project.workspace.buffers().open(&project.path(name), 1, secret);
    }
    assert_eq!(project.search("hidden"), [".env.example"]);
    project.write(".gitignore", "");
    assert_eq!(project.definitions("hidden"), ["out/a.py:1", "out/new.py:1"]);
}

#[test]
fn damage_to_any_one_file_is_mended() {
    let project = Project::new(&[("a.py", "def found(): needle")]);
    let files = || {
        let (folder, list) = (project.index.home.current().unwrap(), |folder: PathBuf| {
            folder.read_dir().unwrap().map(|entry| entry.unwrap().path())
        });
        let mut files: Vec<_> = list(folder.join("terms")).chain([folder.join("files.db")]).collect();
        files.retain(|file| !file.file_name().unwrap().as_encoded_bytes().starts_with(b"."));
        files
    };
    let damages: [fn(&PathBuf); 3] = [
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file, "").unwrap(),
        |file| {
            let mut bytes = fs::read(file).unwrap();
            bytes.iter_mut().take(20).for_each(|byte| *byte = !*byte);
            fs::write(file, bytes).unwrap();
            fs::File::open(file)
                .unwrap()
                .set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(1))
                .unwrap();
        },
    ];
    project.other_index().build(|| true).unwrap();
    for (at, damage) in (0..files().len()).flat_map(|at| damages.map(|damage| (at, damage))) {
        let file = &files()[at];
        damage(file);
        let index = project.other_index();
        index.build(|| true).unwrap();
        let found = index.query(
            &Filter::default(),
            || true,
            |view| Ok((view.definitions("found", 9)?.len(), view.search("needle", 9)?.len())),
        );
        assert_eq!(found.unwrap(), (1, 1), "{}", file.display());
        index.build(|| true).unwrap();
    }
}
