//! The code index on a large tree, and on every tenth file of it: `cargo bench --bench index -- FOLDER [SHARE...]`.
//!
//! The queries are for the Linux kernel. `rg` and universal-ctags must be installed.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[path = "../e2e/support/mod.rs"]
#[expect(dead_code, unused_imports, unused_macros, reason = "it is the tests' module, and this needs only part of it")]
mod support;

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{ChildStdin, ChildStdout, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use pairls_index::{Language, MAX_FILE_BYTES, threads};
use support::*;

const RUNS: usize = 5;
const NAMES: [&str; 5] = ["schedule_timeout", "inode", "tcp_sendmsg", "usb_submit_urb", "probe"];
const TEXTS: [&str; 5] = [
    "kmalloc_array",
    "tcp retransmit timer backoff",
    "page cache writeback throttling",
    "usb hub port reset fails after resume",
    "NULL pointer dereference when the device is removed while its interrupt handler runs",
];

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let Some((source, shares)) = arguments.split_first() else {
        return println!("Name a folder with the Linux kernel's source.");
    };
    let shares: Vec<usize> =
        if shares.is_empty() { vec![10, 1] } else { shares.iter().map(|share| share.parse().unwrap()).collect() };
    let columns: Vec<_> = shares.iter().map(|&share| measure(&copy(Path::new(source), share))).collect();
    println!("| |{}", shares.iter().map(|share| format!(" 1/{share} of the tree |")).collect::<String>());
    println!("|{}", " --- |".repeat(shares.len() + 1));
    for (row, (title, _)) in columns[0].iter().enumerate() {
        println!("| {title} |{}", columns.iter().map(|column| format!(" {} |", column[row].1)).collect::<String>());
    }
}

fn copy(source: &Path, share: usize) -> Home {
    let home = Home::new([(".gitignore", "")]);
    // Debian adds a rule to the top `.gitignore` that hides everything.
    let entries =
        ignore::WalkBuilder::new(source).standard_filters(false).sort_by_file_name(Ord::cmp).build().flatten();
    for entry in entries
        .filter(|entry| entry.file_type().unwrap().is_file() && entry.path() != source.join(".gitignore"))
        .step_by(share)
    {
        home.write(entry.path().strip_prefix(source).unwrap(), fs::read(entry.path()).unwrap());
    }
    rustix::fs::sync();
    home
}

fn measure(home: &Home) -> Vec<(&'static str, String)> {
    let files = walk(&home.project);
    // Before and after, since a shared machine's speed drifts.
    let (before, (building, peak_kib), after) = (time(|| parse_all(&files)), build(home), time(|| parse_all(&files)));
    let parsing = (before + after) / 2;
    let tags = home.root.join("tags");
    let tagging = time(|| run(home, "ctags", &["-R", "-f", tags.to_str().unwrap(), "."]));
    let turns = [(); RUNS].map(|()| [time(|| walk(&home.project)), time(|| run(home, &binary(), &["index", "build"]))]);
    let [walking, restarting] = [0, 1].map(|at| median(turns.iter().map(|turn| turn[at])));
    let grepping = median(NAMES.iter().map(|name| time(|| run(home, "rg", &["--no-require-git", "-nw", name, "."]))));

    let mut server = Server::start(home);
    let symbols = NAMES.map(|name| server.typical("workspace/symbol", &json!({ "query": name })));
    let searches = TEXTS.map(|text| server.typical("pairls/index/search", &json!({ "query": text, "limit": 10 })));
    let sources = files.iter().filter(|(path, _)| path.extension().is_some_and(|extension| extension == "c"));
    let saves: Vec<_> =
        sources.step_by(files.len() / 50).enumerate().map(|(at, (path, _))| server.save_and_find(path, at)).collect();

    let ms = |time: Duration| format!("{:.1} ms", time.as_secs_f64() * 1000.0);
    let beside = |time: Duration, other: Duration| format!("{:.2}", time.as_secs_f64() / other.as_secs_f64());
    let query = |times: [Duration; 5]| {
        let (usual, worst) = (median(times.into_iter()), times.into_iter().max().unwrap());
        format!(
            "{} (1/{:.0}), {} (1/{:.0})",
            ms(usual),
            grepping.div_duration_f64(usual),
            ms(worst),
            grepping.div_duration_f64(worst)
        )
    };
    let cached: u64 = walk(&home.root.join(".cache")).iter().map(|(_, bytes)| bytes).sum();
    vec![
        ("Files", format!("{}, {} MB", files.len(), files.iter().map(|(_, bytes)| bytes).sum::<u64>() / 1_000_000)),
        ("Parsing alone", format!("{:.1} s", parsing.as_secs_f64())),
        ("Full build (times parsing)", format!("{:.1} s ({})", building.as_secs_f64(), beside(building, parsing))),
        (
            "Its peak memory, and the index's size",
            format!("{} MB, {} MB", peak_kib * 1024 / 1_000_000, cached / 1_000_000),
        ),
        (
            "universal-ctags, and its file's size",
            format!("{:.1} s, {} MB", tagging.as_secs_f64(), tags.metadata().unwrap().len() / 1_000_000),
        ),
        ("ripgrep", ms(grepping)),
        ("Symbol query (of ripgrep): median, slowest", query(symbols)),
        ("Search (of ripgrep): median, slowest", query(searches)),
        (
            "From a save to finding it: median, slowest",
            format!("{}, {}", ms(median(saves.iter().copied())), ms(*saves.iter().max().unwrap())),
        ),
        ("A walk of the tree", ms(walking)),
        ("Starting again (times a walk)", format!("{} ({})", ms(restarting), beside(restarting, walking))),
    ]
}

/// The unignored files and their sizes, on one thread.
fn walk(folder: &Path) -> Vec<(PathBuf, u64)> {
    let entries = ignore::WalkBuilder::new(folder).hidden(false).require_git(false).build().flatten();
    let with_metadata = entries.map(|entry| (entry.metadata().unwrap(), entry.into_path()));
    with_metadata.filter(|(metadata, _)| metadata.is_file()).map(|(metadata, path)| (path, metadata.len())).collect()
}

/// Reads and parses the files that the index does, on as many threads, and keeps nothing.
fn parse_all(files: &[(PathBuf, u64)]) {
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some((path, bytes)) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
            let text = (*bytes <= MAX_FILE_BYTES).then(|| fs::read_to_string(path).ok()).flatten().unwrap_or_default();
            std::hint::black_box(
                Language::of(path.to_str().unwrap(), &text).map(|language| language.parse(&text, || true)),
            );
        }
    };
    std::thread::scope(|scope| (0..threads()).for_each(|_| _ = scope.spawn(work)));
}

/// Its time, and its peak resident memory in KiB.
fn build(home: &Home) -> (Duration, u64) {
    let (started, mut process, mut peak) = (Instant::now(), home.start(&["index", "build"]), 0);
    while process.0.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", process.0.id())).unwrap_or_default();
        peak = status
            .split_once("VmHWM:")
            .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok())
            .unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(20));
    }
    let elapsed = started.elapsed();
    process.finish().exited(0);
    (elapsed, peak)
}

fn run(home: &Home, program: &str, arguments: &[&str]) {
    let status = home.command(program).args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).status();
    assert!(
        status.unwrap_or_else(|error| panic!("cannot run {program}: {error}")).code() < Some(2),
        "{program} failed"
    );
}

/// `pairls lsp`, with a client that blocks for each answer rather than polling.
struct Server {
    _process: Box<dyn std::any::Any>,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Server {
    fn start(home: &Home) -> Self {
        let mut process = home.start(&["lsp"]);
        let (input, output) = (process.0.stdin.take().unwrap(), BufReader::new(process.0.stdout.take().unwrap()));
        let mut server = Self { _process: Box::new(process), input, output };
        server.request("initialize", &json!({ "capabilities": {} }));
        server.request("pairls/index/build", &json!({}));
        server
    }

    fn request(&mut self, method: &str, params: &Value) -> Value {
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string();
        self.input.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert_ne!(self.output.read_line(&mut header).unwrap(), 0);
        }
        let mut body = vec![0; header.split_whitespace().nth(1).unwrap().parse().unwrap()];
        self.output.read_exact(&mut body).unwrap();
        let mut reply: Value = serde_json::from_slice(&body).unwrap();
        assert!(!reply["result"].is_null(), "{reply}");
        reply["result"].take()
    }

    fn typical(&mut self, method: &str, params: &Value) -> Duration {
        median((0..3 * RUNS).map(|_| time(|| self.request(method, params))))
    }

    fn save_and_find(&mut self, path: &Path, number: usize) -> Duration {
        let name = format!("freshly_saved_{number}");
        let text = [fs::read(path).unwrap(), format!("\nint {name}(void) {{ return 0; }}\n").into_bytes()].concat();
        time(|| {
            fs::write(path, &text).unwrap();
            assert_eq!(
                self.request("workspace/symbol", &json!({ "query": name }))[0]["name"],
                name,
                "{}",
                path.display()
            );
        })
    }
}

fn time<Done>(work: impl FnOnce() -> Done) -> Duration {
    let started = Instant::now();
    std::hint::black_box(work());
    started.elapsed()
}

fn median(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.collect();
    times.sort();
    times[times.len() / 2]
}
