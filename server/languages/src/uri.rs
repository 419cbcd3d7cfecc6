//! From URIs to paths.

use pairls_os::paths::plain;
use std::path::PathBuf;

use lsp_types::Url;
use pairls_workspace::resolve;

/// The same for every spelling of a URI. Editors differ in what they escape, and in the case of a drive's letter.
pub fn named_path(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file").map(plain)
}

/// The file that a URI leads to.
pub fn path_of(uri: &Url) -> Option<PathBuf> {
    named_path(uri).map(|named| resolve(&named))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_file_agree() {
        let path = |uri| named_path(&Url::parse(uri).unwrap());
        assert_eq!(path("file:///my%20proj%20[1]%20%C3%A9/a"), path("file:///my proj %5B1%5D é/a"));
        assert_eq!(path("file:///c:/a"), path("file:///c%3A/a"));
        assert_eq!(path("git:/a"), None);
    }
}
