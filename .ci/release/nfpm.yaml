# The .deb and the .rpm. .ci/package runs nFPM in a scratch folder, and sets these variables.
name: pairls
version: ${VERSION}
arch: ${ARCH}
homepage: ${REPOSITORY}
description: |
  ${DESCRIPTION}
  It reads your files as your editor has them, and offers each change for review.
maintainer: The pairls contributors
license: MIT
section: devel
recommends: [ca-certificates, git]
overrides:
  deb:
    depends: [bash, libc6 (>= 2.28)]
  rpm:
    depends: [bash, glibc >= 2.28]
contents:
  - { src: "${BINARY}", dst: /usr/bin/pairls, expand: true, file_info: { mode: 0755 } }
  - { src: man/*, dst: /usr/share/man/man1/ }
  - { src: completions/pairls.bash, dst: /usr/share/bash-completion/completions/pairls }
  - { src: completions/pairls.fish, dst: /usr/share/fish/vendor_completions.d/pairls.fish }
  - { src: completions/pairls.zsh, dst: /usr/share/zsh/vendor-completions/_pairls, packager: deb }
  - { src: completions/pairls.zsh, dst: /usr/share/zsh/site-functions/_pairls, packager: rpm }
  - { src: licences/*, dst: /usr/share/doc/pairls/, packager: deb }
  - { src: licences/LICENSE, dst: /usr/share/doc/pairls/copyright, packager: deb }
  - { src: licences, dst: /usr/share/licenses/pairls, type: tree, packager: rpm }
