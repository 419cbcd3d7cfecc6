//! The first layer: the programs that only read, with the flags that keep them so, and what they read.

use std::path::{Path, PathBuf};

use pairls_agent::Secrets;

use super::{arguments::Arguments, git, scripts, sweep::Sweep, syntax::Command};

/// What a command reads. Paths are absolute, and not resolved.
#[derive(Debug, Default)]
pub(super) struct Reading {
    /// Those whose text it may show.
    pub(super) files: Vec<PathBuf>,
    /// Those of which it shows only names, sizes and the like.
    pub(super) names: Vec<PathBuf>,
    /// How it goes through those of `files` that are folders.
    pub(super) sweep: Option<Sweep>,
}

struct Reader {
    programs: &'static str,
    /// The flags that take a value which is no file to read.
    valued: &'static str,
    /// The flags with which it writes, runs something, or reads what is not among its operands.
    refused: &'static str,
    read: fn(&Arguments, &Call) -> Option<Reading>,
}

pub(super) struct Call<'a> {
    pub(super) directory: &'a Path,
    is_piped_into: bool,
}

const fn reader(
    programs: &'static str,
    valued: &'static str,
    refused: &'static str,
    read: fn(&Arguments, &Call) -> Option<Reading>,
) -> Reader {
    Reader { programs, valued, refused, read }
}

const READERS: &[Reader] = &[
    reader(": true false exit pwd whoami id uname nproc uptime free sleep seq tr basename dirname", "", "", nothing),
    reader("which type pgrep ps df", "", "", nothing),
    reader("hostname", "", "-F --file -b --boot", |given, _| given.operands.is_empty().then(Reading::default)),
    reader("command", "", "", |given, _| (given.has("-v -V") && given.has_only("-v -V")).then(Reading::default)),
    reader("date", "-d --date", "-s --set -f --file", |given, _| {
        given.operands.iter().all(|format| format.starts_with('+')).then(Reading::default)
    }),
    reader("printenv", "", "", |given, _| {
        (!given.operands.is_empty() && !given.operands.iter().any(|name| Secrets::is_named_so(name)))
            .then(Reading::default)
    }),
    reader("set", "", "", |given, _| {
        (!given.flags.is_empty() && given.has_only("-e -u -o") && given.operands.iter().all(|name| *name == "pipefail"))
            .then(Reading::default)
    }),
    reader("pip pip3", "", "", |given, _| {
        (matches!(given.operands.first(), Some(&("list" | "show" | "freeze"))) && given.has_only("--format"))
            .then(Reading::default)
    }),
    reader("ls", "-I --ignore --hide --color --sort", "-L --dereference", listing),
    reader("du", "-d --max-depth --exclude", "--files0-from -X --exclude-from -L", listing),
    reader("tree", "-L -I -P", "-o -R -l --fromfile --fromtabfile --hintro --houtro --infofile --gitfile", listing),
    reader("stat", "-c --format --printf", "", names),
    reader("test", "", "-v -R", names),
    reader("file", "", "-C --compile -f --files-from -m --magic-file -p --preserve-date -z -Z --uncompress", names),
    reader("wc realpath readlink md5sum sha1sum sha256sum shasum cksum", "", "--files0-from -c --check", names),
    reader("wc", "", "--files0-from", names),
    reader("cat tac nl rev od strings comm cmp fold expand", "", "", files),
    reader("head tail", "-n -c", "", files),
    reader("cut paste", "-d -f -c --delimiter --output-delimiter", "", files),
    reader("column", "-s", "", files),
    reader("hexdump base64", "", "-o --output -f -i", files),
    reader("sort", "-k -t", "-o --output --compress-program --files0-from -T --temporary-directory", files),
    // A second operand is where they write.
    reader("uniq", "-f -s -w", "", |given, call| files(given, call).filter(|_| given.operands.len() <= 1)),
    reader("xxd", "-l -s", "-r", |given, call| files(given, call).filter(|_| given.operands.len() <= 1)),
    reader("diff", "-U -x -I --exclude", "-X --exclude-from -l --paginate", |given, call| {
        Some(Reading { sweep: Some(Sweep { follows_links: true, ..Sweep::default() }), ..files(given, call)? })
    }),
    reader(
        "grep egrep fgrep",
        "-e -m -A -B -C -d --regexp --include --exclude --exclude-dir",
        "-f --file --exclude-from",
        grep,
    ),
    reader(
        "rg",
        "-e -g -t -T -m -A -B -C -r -j -M -d --regexp --glob --iglob --type --type-not --replace \
         --max-count --max-depth",
        "-f --file --pre --hostname-bin -z --search-zip --ignore-file",
        ripgrep,
    ),
    reader("sed", "-e --expression", "", |given, call| {
        let (scripts, files) = split_pattern(given, "-e --expression");
        let is_safe = given.has_only("-n -E -r -e -z -s --expression --quiet")
            && scripts.into_iter().all(scripts::is_printing_sed);
        is_safe.then(|| call.showing(files))
    }),
    reader("awk gawk mawk", "-F -v", "", |given, call| {
        let (program, files) = given.operands.split_first()?;
        (given.has_only("-F -v") && scripts::is_printing_awk(program)).then(|| call.showing(files))
    }),
    reader("jq", "", "-f --from-file -L --library-path --run-tests", |given, call| {
        // Which operand is the filter depends on flags with two values, so all are taken for both.
        let is_safe = given.operands.iter().all(|filter| scripts::is_plain_jq(filter));
        let existing: Vec<_> =
            given.operands.iter().copied().filter(|name| call.directory.join(name).is_file()).collect();
        is_safe.then(|| call.showing(&existing))
    }),
];

/// These only print their version when asked for it. Rust's are not here, since a project can choose what they run.
const VERSIONED: &str = "bash cc clang cmake curl g++ gcc git java make node npm perl php pip pip3 python python3 ruby";

/// `None` unless the command is known only to read.
pub(super) fn reading(command: &Command, directory: &Path, home: &Path) -> Option<Reading> {
    let (program, words) = match &command.words[..] {
        [timeout, limit, rest @ ..]
            if timeout.text == "timeout" && limit.text.trim_end_matches(['s', 'm']).parse::<u32>().is_ok() =>
        {
            rest
        }
        all => all,
    }
    .split_first()?;
    let (program, call) = (program.text.as_str(), Call { directory, is_piped_into: command.is_piped_into });
    if ["echo", "printf"].contains(&program) {
        let is_safe_format = words.first().is_some_and(|format| {
            !format.is_dynamic && format.glob.is_none() && scripts::is_plain_format(&format.text)
        });
        let globs = words.iter().filter(|word| word.glob.is_some()).map(|word| directory.join(word.path(home)));
        return (program == "echo" || is_safe_format).then(|| Reading { names: globs.collect(), ..Reading::default() });
    }
    let is_named = |programs: &str| programs.split(' ').any(|name| name == program);
    let words = || Some(words.iter().map(|word| word.expand(directory, home)).collect::<Option<Vec<_>>>()?.concat());
    match program {
        _ if is_named(VERSIONED) && words()? == ["--version"] => Some(Reading::default()),
        "node" | "npm" if words()? == ["-v"] => Some(Reading::default()),
        "git" => git::reading(&words()?, directory),
        "find" => find(&words()?, &call),
        _ => {
            READERS.iter().filter(|reader| is_named(reader.programs)).find_map(|reader| reader.judge(&words()?, &call))
        }
    }
}

impl Reader {
    fn judge(&self, words: &[String], call: &Call) -> Option<Reading> {
        let given = Arguments::parse(words, self.valued);
        let mut reading = (self.read)(&given, call).filter(|_| !given.has(self.refused))?;
        // The value of a flag that is not known here could be a file.
        let unknown = given.flags.iter().filter(|(flag, _)| !self.valued.split(' ').any(|known| known == flag));
        reading.files.extend(
            unknown
                .filter_map(|(_, value)| *value)
                .map(|value| call.directory.join(value))
                .filter(|path| path.exists()),
        );
        Some(reading)
    }
}

impl Call<'_> {
    fn paths(&self, names: &[&str]) -> Vec<PathBuf> {
        names.iter().filter(|name| **name != "-").map(|name| self.directory.join(name)).collect()
    }

    fn showing(&self, names: &[&str]) -> Reading {
        Reading { files: self.paths(names), ..Reading::default() }
    }
}

fn nothing(_: &Arguments, _: &Call) -> Option<Reading> {
    Some(Reading::default())
}

fn files(given: &Arguments, call: &Call) -> Option<Reading> {
    Some(call.showing(&given.operands))
}

fn names(given: &Arguments, call: &Call) -> Option<Reading> {
    Some(Reading { names: call.paths(&given.operands), ..Reading::default() })
}

fn listing(given: &Arguments, call: &Call) -> Option<Reading> {
    Some(Reading { names: call.paths(or_here(&given.operands)), ..Reading::default() })
}

fn or_here<'a>(operands: &'a [&'a str]) -> &'a [&'a str] {
    if operands.is_empty() { &["."] } else { operands }
}

/// The patterns, which are the values of `flags` or else the first operand, and the other operands.
fn split_pattern<'a>(given: &'a Arguments, flags: &str) -> (Vec<&'a str>, &'a [&'a str]) {
    match given.operands.split_first() {
        Some((first, rest)) if !given.has(flags) => (vec![first], rest),
        _ => (given.values(flags), &given.operands),
    }
}

fn grep(given: &Arguments, call: &Call) -> Option<Reading> {
    let (_, files) = split_pattern(given, "-e --regexp");
    if !given.has("-r -R -d --recursive --dereference-recursive --directories") {
        return Some(call.showing(files));
    }
    // With both, which of the two counts depends on their order.
    let [included, excluded] = ["--include", "--exclude"].map(|flag| given.values(flag));
    let left_out = excluded.iter().filter(|_| included.is_empty()).map(|name| format!("!{name}"));
    let kept = included.iter().filter(|_| excluded.is_empty()).map(|name| (*name).to_owned());
    let folders = given.values("--exclude-dir").into_iter().map(|name| format!("!{name}/"));
    let globs = kept.chain(left_out.chain(folders).filter(|glob| !glob.contains('{'))).collect();
    let sweep = Sweep { globs, follows_links: given.has("-R --dereference-recursive"), ..Sweep::default() };
    Some(Reading { sweep: Some(sweep), ..call.showing(or_here(files)) })
}

fn ripgrep(given: &Arguments, call: &Call) -> Option<Reading> {
    if given.flags.iter().any(|(flag, _)| flag == "--files") {
        return listing(given, call);
    }
    let (_, files) = split_pattern(given, "-e --regexp");
    let widening = ["-u", "--unrestricted", "--iglob", "--glob-case-insensitive", "--no-ignore"];
    let sees_ignored = given.flags.iter().any(|(flag, _)| widening.iter().any(|start| flag.starts_with(start)));
    let globs = given.values("-g --glob").into_iter().filter(|_| !sees_ignored).map(str::to_owned).collect();
    let skips_hidden = !sees_ignored && !given.has("-. --hidden -t --type");
    let sweep = Sweep {
        globs,
        skips_ignored: !sees_ignored,
        skips_hidden,
        follows_links: given.has("-L --follow"),
        is_project_wide: false,
    };
    Some(Reading { sweep: Some(sweep), ..call.showing(if call.is_piped_into { files } else { or_here(files) }) })
}

fn find(words: &[String], call: &Call) -> Option<Reading> {
    const ACTIONS: &[&str] =
        &["-delete", "-exec", "-ok", "-fprint", "-fls", "-files0", "-follow", "-L", "-H", "-P", "-O", "-D", "--"];
    let is_action = |word: &String| ACTIONS.iter().any(|action| word.starts_with(action)) && word != "-executable";
    let starts: Vec<_> =
        words.iter().map(String::as_str).take_while(|word| !word.starts_with(['-', '(', '!'])).collect();
    (!words.iter().any(is_action)).then(|| Reading { names: call.paths(or_here(&starts)), ..Reading::default() })
}
