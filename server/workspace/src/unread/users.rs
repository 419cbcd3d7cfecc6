//! Where a user's keys, credentials and browser profiles are.

use pairls_os::paths::canonical;
use std::{
    env,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use crate::resolve;

/// Separated by `|`.
const IN_HOME: &str = "\
    .aws|.azure|.oci|.kube/config|.docker/config.json|.gnupg|.password-store|.vault-token|.boto|.s3cfg|.env|\
    .terraform.d/credentials.tfrc.json|.git-credentials|.netrc|.npmrc|.pypirc|.pgpass|.my.cnf|.gem/credentials|\
    .yarnrc.yml|.m2/settings.xml|.gradle/gradle.properties|\
    .cargo/credentials|.cargo/credentials.toml|.cache/huggingface/token|.cache/huggingface/stored_tokens|\
    .bash_history|.zsh_history|.local/share/fish/fish_history|.local/share/keyrings|.local/share/kwalletd|\
    .codex/auth.json|.claude/.credentials.json|.claude.json|.gemini/oauth_creds.json|.local/share/opencode/auth.json|\
    .mozilla|.thunderbird|snap/firefox|snap/chromium|.var/app|Library/Keychains|Library/Cookies|Library/Safari|\
    Library/Application Support/Google/Chrome|Library/Application Support/Firefox|\
    Library/Application Support/BraveSoftware|Library/Application Support/Microsoft Edge|_netrc|\
    AppData/Local/Google/Chrome/User Data|AppData/Local/Microsoft/Edge/User Data|AppData/Local/BraveSoftware|\
    AppData/Roaming/Mozilla|AppData/Roaming/GitHub CLI|AppData/Roaming/gcloud|AppData/Roaming/gnupg|\
    AppData/Roaming/Microsoft/Credentials|AppData/Local/Microsoft/Credentials|AppData/Roaming/Microsoft/Protect|\
    AppData/Roaming/Microsoft/UserSecrets|AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine|AppData/Roaming/NuGet";
const IN_CONFIG: &str = "gh|glab-cli|hub|github-copilot|git/credentials|gcloud|doctl|op|sops|rclone|containers/auth.json|\
                         opencode/opencode.json|opencode/opencode.jsonc|google-chrome|chromium|BraveSoftware|\
                         microsoft-edge|vivaldi|mozilla";
/// Variables that move one of them.
const MOVING: &str =
    "AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS KUBECONFIG GNUPGHOME NETRC GH_CONFIG_DIR";

struct Places {
    secrets: Vec<PathBuf>,
    /// Not all of it is secret, and `ssh` needs the rest to work through an agent.
    ssh: Vec<PathBuf>,
}

/// Each under its usual name, and under the one that a link leads to.
static PLACES: LazyLock<Places> = LazyLock::new(|| {
    let home = resolve(&env::home_dir().unwrap_or_else(|| "/nonexistent".into()));
    let config = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let configs = [home.join(".config")].into_iter().chain(config);
    let in_config = configs.flat_map(|folder| IN_CONFIG.split('|').map(move |name| folder.join(name)));
    let moved = MOVING.split(' ').filter_map(env::var_os).map(PathBuf::from).filter(|path| path.is_absolute());
    let with_targets = |paths: Vec<PathBuf>| {
        let mut all: Vec<_> =
            paths.iter().flat_map(canonical).chain(paths.iter().map(|path| path.components().collect())).collect();
        all.sort();
        all.dedup();
        all
    };
    Places {
        secrets: with_targets(IN_HOME.split('|').map(|name| home.join(name)).chain(in_config).chain(moved).collect()),
        ssh: with_targets(vec![home.join(".ssh")]),
    }
});

/// Those that exist now, resolved.
pub fn users_secrets() -> Vec<PathBuf> {
    let in_ssh = PLACES.ssh.iter().flat_map(|folder| folder.read_dir()).flatten().flatten().map(|entry| entry.path());
    let all = PLACES.secrets.iter().cloned().chain(in_ssh.filter(|path| !is_public_in_ssh(path)));
    let mut found: Vec<_> = all.filter(|path| path.is_file() || path.is_dir()).map(|path| resolve(&path)).collect();
    found.sort();
    found.dedup_by(|later, earlier| later.starts_with(earlier));
    found
}

pub(super) fn is_secret(path: &Path) -> bool {
    let starts_with = |place: &PathBuf| {
        let is_near = path.as_os_str().as_encoded_bytes().starts_with(place.as_os_str().as_encoded_bytes());
        is_near && path.starts_with(place)
    };
    // Another process's memory holds its keys.
    let is_of_process =
        path.starts_with("/proc") && ["environ", "mem", "kcore"].iter().any(|name| path.ends_with(name));
    is_of_process
        || PLACES.secrets.iter().any(starts_with)
        || PLACES.ssh.iter().any(|folder| starts_with(folder) && path != folder && !is_public_in_ssh(path))
}

fn is_public_in_ssh(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".pub")
        || ["config", "known_hosts", "authorized_keys", "allowed_signers", "agent"]
            .iter()
            .any(|start| name.starts_with(start))
}
