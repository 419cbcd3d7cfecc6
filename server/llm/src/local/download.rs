//! Fetches large files of known content. It goes on from where it was cut, and checks each before it counts.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
    time::Duration,
};

use reqwest::{StatusCode, header::RANGE};
use ring::digest::{Context, SHA256};
use tokio::time::timeout;

use crate::{
    Error, Progress, Remedy,
    client::{Listener, backoff},
    http,
};

const SILENCE: Duration = Duration::from_secs(120);
/// In a row, with no byte gained.
const MAX_FAILURES: u32 = 4;

/// Each report on a download is a step of its bar.
const BAR_STEPS: u64 = 20;

pub(crate) struct Remote {
    pub(crate) name: &'static str,
    pub(crate) bytes: u64,
    pub(crate) sha256: &'static str,
}

pub(crate) fn address(environment: &pairls_config::Environment, revision: &str) -> String {
    format!("{}/{revision}", environment.get("HF_ENDPOINT").unwrap_or("https://huggingface.co").trim_end_matches('/'))
}

/// `spare_bytes` must be free besides.
pub(crate) async fn all(
    base: &str,
    files: &[Remote],
    folder: &Path,
    spare_bytes: u64,
    listener: Listener<'_>,
) -> Result<(), Error> {
    let (total, mut shown) = (files.iter().map(|file| file.bytes).sum::<u64>().max(1), None);
    let had = || {
        folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.metadata().ok())
            .map(|found| found.len())
            .sum::<u64>()
    };
    let free = fs::create_dir_all(folder)
        .and_then(|()| pairls_os::files::free_bytes(folder))
        .map_err(|error| unwritable(folder, &error))?;
    let needed = total.saturating_sub(had()) + spare_bytes;
    if needed > free {
        return Err(Error::fatal(format!(
            "the model needs {} in {}, which has {} free",
            size(needed),
            folder.display(),
            size(free)
        )));
    }
    for file in files.iter().filter(|file| !folder.join(file.name).exists()) {
        let (part, mut failures) = (folder.join(format!("{}.part", file.name)), 0);
        loop {
            let before = had();
            let elsewhere = before.saturating_sub(part.metadata().map_or(0, |found| found.len()));
            let report = |of_file: u64| {
                let steps = ((elsewhere + of_file) * BAR_STEPS / total).min(BAR_STEPS);
                if shown.replace(steps) != Some(steps) {
                    let bar = "█".repeat(steps as usize) + &"░".repeat((BAR_STEPS - steps) as usize);
                    let amount = format!("{} of {}", size(elsewhere + of_file), size(total));
                    listener(Progress::Waiting(format!("Downloading the model: {bar} {amount}")));
                }
            };
            let Err(error) = rest_of(&format!("{base}/{}", file.name), file.bytes, &part, report).await else { break };
            failures = if had() > before { 1 } else { failures + 1 };
            if error.remedy == Remedy::None || failures > MAX_FAILURES {
                return Err(Error::fatal(format!(
                    "cannot download {}: {error}. The next try goes on from there",
                    file.name
                )));
            }
            listener(Progress::Warning(format!("the download broke off ({error}), and goes on")));
            tokio::time::sleep(backoff(failures)).await;
        }
        let hashed = part.clone();
        let found = tokio::task::spawn_blocking(move || sha256(&hashed)).await.map_err(io::Error::other).flatten();
        if found.map_err(|error| unwritable(&part, &error))? != file.sha256 {
            let _ = fs::remove_file(&part);
            return Err(Error::fatal(format!("{} failed its SHA-256 check, so it was deleted", file.name)));
        }
        fs::rename(&part, folder.join(file.name)).map_err(|error| unwritable(&part, &error))?;
    }
    Ok(())
}

async fn rest_of(address: &str, bytes: u64, part: &Path, mut report: impl FnMut(u64)) -> Result<(), Error> {
    let mut file = File::options().create(true).append(true).open(part).map_err(|error| unwritable(part, &error))?;
    let mut had = file.metadata()?.len();
    if had >= bytes {
        return Ok(());
    }
    let (cut, silent) =
        (|error| Error::transient(pairls_net::cause(error)), |_| Error::transient("the server went silent"));
    let mut response = timeout(SILENCE, http::fetch(address)?.header(RANGE, format!("bytes={had}-")).send())
        .await
        .map_err(silent)?
        .map_err(cut)?;
    match response.status() {
        StatusCode::PARTIAL_CONTENT => {}
        StatusCode::OK => had = file.set_len(0).map(|()| 0)?,
        status => {
            return Err(Error::from_response("the server", status, response.headers(), "it has no such file for us"));
        }
    }
    while had < bytes {
        report(had);
        let chunk = timeout(SILENCE, response.chunk())
            .await
            .map_err(silent)?
            .map_err(cut)?
            .ok_or_else(|| Error::transient("it ended early"))?;
        file.write_all(&chunk).map_err(|error| unwritable(part, &error))?;
        had += chunk.len() as u64;
    }
    Ok(())
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut context, mut buffer) = (File::open(path)?, Context::new(&SHA256), vec![0; 1 << 20]);
    while let length @ 1.. = file.read(&mut buffer)? {
        context.update(&buffer[..length]);
    }
    Ok(context.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::fatal(format!("cannot write {}: {error}", path.display()))
}

fn size(bytes: u64) -> String {
    if bytes < 1_000_000_000 { format!("{} MB", bytes / 1_000_000) } else { format!("{:.1} GB", bytes as f64 / 1e9) }
}

#[cfg(test)]
mod tests {
    use std::{
        io::{BufRead, BufReader},
        net::TcpListener,
    };

    use super::*;

    const ABC: Remote =
        Remote { name: "f", bytes: 3, sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" };

    /// Serves one response to each request. Returns how it went, what is in the folder, and the ranges asked for.
    async fn download(responses: &'static [&str]) -> (Result<(), Error>, Vec<String>, Vec<String>) {
        let (listener, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
        let base = format!("http://{}", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            let serve = |response: &&str| {
                let (mut stream, _) = listener.accept().unwrap();
                let head: Vec<_> =
                    BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
                write!(stream, "HTTP/1.1 {response}").unwrap();
                head.into_iter().find(|line| line.starts_with("range")).unwrap()
            };
            responses.iter().map(serve).collect()
        });
        let done = all(&base, &[ABC], folder.path(), 0, &mut drop).await;
        (
            done,
            folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect(),
            server.join().unwrap(),
        )
    }

    #[tokio::test]
    async fn a_cut_download_goes_on_or_starts_again_as_the_server_can() {
        let resumed = download(&[
            "200 OK\r\n\r\na",
            "302 Found\r\nlocation: /g\r\nconnection: close\r\n\r\n",
            "206 Partial\r\n\r\nbc",
        ])
        .await;
        assert_eq!(
            resumed,
            (
                Ok(()),
                vec!["f".to_owned()],
                ["range: bytes=0-", "range: bytes=1-", "range: bytes=1-"].map(String::from).into()
            )
        );
        assert_eq!(download(&["200 OK\r\n\r\na", "200 OK\r\n\r\nabc"]).await.0, Ok(()));
    }

    #[tokio::test]
    async fn a_wrong_file_is_not_kept() {
        let (done, names, _) = download(&["200 OK\r\n\r\nabd"]).await;
        assert!(done.unwrap_err().message.contains("SHA-256") && names.is_empty());
    }
}
