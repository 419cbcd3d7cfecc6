//! The public package registries, which are approved together.

/// It stands for all of them, as a host or as a rule's pattern.
pub const REGISTRIES: &str = "registries";

const HOSTS: &str = "\
    registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com jsr.io npm.jsr.io pypi.org files.pythonhosted.org \
    crates.io index.crates.io static.crates.io static.rust-lang.org proxy.golang.org sum.golang.org \
    repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org \
    maven.google.com rubygems.org index.rubygems.org api.nuget.org globalcdn.nuget.org repo.packagist.org \
    conda.anaconda.org repo.anaconda.com repo.hex.pm builds.hex.pm pub.dev hackage.haskell.org cdn.cocoapods.org";

pub fn is_registry(host: &str) -> bool {
    HOSTS.split(' ').any(|known| known == host)
}
