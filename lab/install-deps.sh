#!/bin/sh
# Installs the Debian packages that the lab needs. Run it as root.
set -eu

export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -y -qq --no-install-recommends \
	debian-archive-keyring e2fsprogs fakeroot gpg kmod mmdebstrap \
	qemu-system-x86 qemu-utils uidmap xz-utils zstd

if ! command -v micromamba >/dev/null; then
	echo "The lab also needs micromamba on PATH, to get kubelets from conda-forge." >&2
	exit 1
fi
