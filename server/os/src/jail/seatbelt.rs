//! The same walls as a profile for macOS's Seatbelt.

use std::{ffi::OsString, path::Path};

use super::Walls;

pub(super) const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// The services through which a program reads the keychain, or has another program started or scripted.
const SERVICES: [&str; 5] = [
    "com.apple.SecurityServer",
    "com.apple.securityd.xpc",
    "com.apple.coreservices.appleevents",
    "com.apple.coreservices.launchservicesd",
    "com.apple.pasteboard.1",
];

/// What comes between [`PROGRAM`] and the command line. Of the rules that match, the last decides.
///
/// Paths go in as parameters, so that no name can be read as part of the profile.
pub(super) fn arguments(walls: &Walls, is_isolated: bool, proxy_port: Option<u16>) -> Vec<OsString> {
    let mut arguments = Vec::new();
    let mut rule = |head: &str, paths: Vec<&Path>| {
        let filters = paths.into_iter().map(|path| {
            let name = format!("P{}", arguments.len());
            arguments.push([format!("-D{name}=").as_ref(), path.as_os_str()].join("".as_ref()));
            format!(" (subpath (param \"{name}\"))")
        });
        // A rule with no filter would be one for every path.
        Some(filters.collect::<String>())
            .filter(|filters| !filters.is_empty())
            .map(|filters| format!("({head}{filters})"))
    };
    let writable = || walls.writable.iter().map(AsRef::as_ref).collect();
    let (around, others): (Vec<_>, _) = walls.hidden_places().partition(|place| walls.project.starts_with(place));
    let is_in_hidden = !around.is_empty();
    let project = || Vec::from_iter(is_in_hidden.then_some(&*walls.project));
    let fixed = |text: &str| Some(text.to_owned());
    let isolation = |text: String| is_isolated.then_some(text);
    let services: String = SERVICES.iter().map(|name| format!(" (global-name \"{name}\")")).collect();
    let rules = [
        fixed("(version 1) (allow default) (deny file-write*) (allow file-write* (regex #\"^/dev/(fd/|ttys)\"))"),
        fixed("(deny process-info* (target others)) (allow process-info* (target same-sandbox))"),
        fixed("(deny sysctl-read (sysctl-name-prefix \"kern.procargs\"))"),
        isolation(format!("(deny mach-lookup{services}) (deny signal) (allow signal (target same-sandbox))")),
        isolation(
            "(deny network-outbound) (deny network-inbound) (allow network-inbound (local ip \"localhost:*\"))".into(),
        ),
        proxy_port.and_then(|port| isolation(format!("(allow network-outbound (remote ip \"localhost:{port}\"))"))),
        rule("allow file-write*", writable()),
        rule("allow network-outbound", vec![&walls.project]),
        rule("deny file-read-data file-write* network-outbound", around),
        rule("allow file-read-data", project()),
        rule("allow file-write*", project().into_iter().filter(|project| walls.allows_writing(project)).collect()),
        rule("deny file-write*", walls.read_only.iter().map(AsRef::as_ref).collect()),
        rule("deny file-read-data file-write* network-outbound", others),
    ];
    arguments.extend(["-p".into(), rules.into_iter().flatten().collect::<Vec<_>>().join("\n").into(), "--".into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jail::Hidden;

    fn walls() -> Walls {
        Walls {
            writable: vec!["/a\")) (allow default".into()],
            read_only: vec!["/project/.git/hooks".into()],
            hidden: vec![Hidden::empty("/home/.ssh/id".into())],
            own_data: "/home/pairls".into(),
            project: "/project".into(),
        }
    }

    /// The last rule that names `path`, up to its filters.
    fn ruling(walls: &Walls, path: &str) -> String {
        let arguments: Vec<_> =
            arguments(walls, true, Some(1234)).iter().map(|word| word.display().to_string()).collect();
        let definition = arguments.iter().rfind(|word| word.ends_with(&format!("={path}"))).unwrap();
        let name = format!("\"{}\"", definition[2..].split('=').next().unwrap());
        let rule = arguments[arguments.len() - 2].lines().rfind(|rule| rule.contains(&name)).unwrap();
        rule[1..].split(" (").next().unwrap().to_owned()
    }

    #[test]
    fn no_path_becomes_part_of_the_profile() {
        let arguments = arguments(&walls(), true, None);
        assert_eq!(arguments[0], "-DP0=/a\")) (allow default");
        assert!(!arguments[arguments.len() - 2].to_str().unwrap().contains("/a"));
        assert!(Path::new(PROGRAM).is_absolute());
    }

    #[test]
    fn secrets_and_our_socket_are_closed_and_a_working_copy_among_them_is_open() {
        assert_eq!(ruling(&walls(), "/project/.git/hooks"), "deny file-write*");
        for path in ["/home/.ssh/id", "/home/pairls"] {
            assert_eq!(ruling(&walls(), path), "deny file-read-data file-write* network-outbound");
        }
        let copy = "/home/pairls/copy";
        assert_eq!(
            ruling(&Walls { project: copy.into(), writable: vec![copy.into()], ..walls() }, copy),
            "allow file-write*"
        );
    }

    #[test]
    fn only_an_isolated_program_is_kept_to_the_proxy() {
        let profile = |is_isolated| arguments(&walls(), is_isolated, Some(1234)).into_iter().nth_back(1).unwrap();
        assert!(profile(true).to_str().unwrap().contains("(allow network-outbound (remote ip \"localhost:1234\"))"));
        assert!(!profile(false).to_str().unwrap().contains("(deny network-outbound)"));
    }
}
