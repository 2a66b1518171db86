# build.sh runs nfpm in a folder that holds the installed tree and the scripts.
name: cgdoctor
arch: ${ARCH}
version: ${PACKAGE_VERSION}
version_schema: none
release: "1"
section: admin
maintainer: The cgdoctor maintainers
homepage: https://github.com/cgdoctor/cgdoctor
license: Apache-2.0
description: |-
  Cgroup driver and swap diagnosis for Kubernetes nodes
  cgdoctor finds a kubelet and container runtime that disagree on the cgroup
  driver, and pods that swap against policy, and names the cause to the file
  and line. Its daemon alerts to the journal. It never changes the node.
umask: 0o022

scripts:
  postinstall: postinstall.sh
  preremove: preremove.sh
  postremove: postremove.sh
rpm:
  # The build machine's name would make two builds of a commit differ.
  buildhost: localhost

contents:
  - {src: root/usr/bin/cgdoctor, dst: /usr/bin/cgdoctor}
  - {src: root/usr/bin/cgdoctor-publisher, dst: /usr/bin/cgdoctor-publisher}
  - {src: root/etc/default/cgdoctor, dst: /etc/default/cgdoctor, type: config|noreplace}
  - {src: root/usr/lib/sysusers.d/cgdoctor.conf, dst: /usr/lib/sysusers.d/cgdoctor.conf}
  - {src: root/usr/lib/systemd/catalog/cgdoctor.catalog, dst: /usr/lib/systemd/catalog/cgdoctor.catalog}
  - {src: root/usr/share/cgdoctor/before-cloud-init.conf, dst: /usr/share/cgdoctor/before-cloud-init.conf}
  - {src: root/usr/share/man/man1/*.1.gz, dst: /usr/share/man/man1/}
  - {src: root/usr/share/bash-completion/completions/cgdoctor, dst: /usr/share/bash-completion/completions/cgdoctor}
  - {src: root/usr/share/fish/vendor_completions.d/cgdoctor.fish, dst: /usr/share/fish/vendor_completions.d/cgdoctor.fish}

  - {packager: deb, src: root/usr/lib/systemd/system/*.service, dst: /usr/lib/systemd/system/}
  - {packager: deb, src: root/usr/share/zsh/site-functions/_cgdoctor, dst: /usr/share/zsh/vendor-completions/_cgdoctor}
  - {packager: deb, src: root/usr/share/doc/cgdoctor/LICENSE, dst: /usr/share/doc/cgdoctor/copyright}

  # systemd's rpm has a trigger that reloads it for any package with a file in a
  # unit directory, so the units are elsewhere and postinstall.sh copies them there.
  - {packager: rpm, dst: /usr/share/cgdoctor, type: dir}
  - {packager: rpm, src: root/usr/lib/systemd/system/*.service, dst: /usr/share/cgdoctor/}
  - {packager: rpm, src: root/usr/share/zsh/site-functions/_cgdoctor, dst: /usr/share/zsh/site-functions/_cgdoctor}
  - {packager: rpm, dst: /usr/share/licenses/cgdoctor, type: dir}
  - {packager: rpm, src: root/usr/share/doc/cgdoctor/LICENSE, dst: /usr/share/licenses/cgdoctor/LICENSE, type: license}
