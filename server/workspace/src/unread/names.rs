//! The usual secret files of a project.

use std::{fs::File, io::Read, path::Path};

const NAMES: &str = ".env .envrc .flaskenv .dev.vars .netrc _netrc .pypirc .pgpass .git-credentials .htpasswd \
                     master.key id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk";
const EXTENSIONS: &str = "env p12 pfx jks keystore ppk kdbx tfstate";
/// Such a file is as often a public certificate, or something else altogether.
const MAYBE_KEYS: &str = "pem key p8 asc";
const TEMPLATES: &str = "example sample template tpl dist";
/// After `.env.`, these make it a program or a page about such files.
const SOURCES: &str = "md py rs go ts js mjs cjs";
const SNIFFED_BYTES: u64 = 64 * 1024;

pub(super) fn is_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.trim_end_matches('~');
    let is_among = |names: &str, word: &str| names.split(' ').any(|known| known == word);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_variant = [".env.", ".env-", ".env_", ".envrc."].iter().any(|start| name.starts_with(start));
    let is_account = extension == "json" && ["credential", "account", "key"].iter().any(|word| name.contains(word));
    if is_among(NAMES, name) || is_among(EXTENSIONS, extension) || (is_variant && !is_among(SOURCES, extension)) {
        return !name.split(['.', '-', '_']).any(|part| is_among(TEMPLATES, part));
    }
    match name {
        // Most only say how to install.
        ".npmrc" | ".yarnrc.yml" => has_line(path, |line| {
            ["_auth", "_password", "npmAuth"].iter().any(|field| line.contains(field)) && !line.contains("${")
        }),
        _ if is_among(MAYBE_KEYS, extension) || is_account => {
            has_line(path, |line| line.contains("PRIVATE KEY-----") || line.contains("PRIVATE KEY BLOCK-----"))
        }
        _ => false,
    }
}

fn has_line(path: &Path, is_it: fn(&str) -> bool) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start)).is_ok()
        && String::from_utf8_lossy(&start).lines().any(is_it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_their_templates_and_from_certificates() {
        for name in ".env .ENV.local .env~ prod.env .envrc id_ed25519 release.jks".split(' ') {
            assert!(is_secret(Path::new(name)), "{name}");
        }
        for name in ".env.example example.env .env.local.sample env.py .env.d.ts id_ed25519.pub missing.pem".split(' ')
        {
            assert!(!is_secret(Path::new(name)), "{name}");
        }
        let folder = tempfile::tempdir().unwrap();
        for (kind, expected) in [("RSA PRIVATE KEY", true), ("CERTIFICATE", false)] {
            std::fs::write(folder.path().join("a.pem"), format!("-----BEGIN {kind}-----\n")).unwrap();
            assert_eq!(is_secret(&folder.path().join("a.pem")), expected);
        }
    }
}
