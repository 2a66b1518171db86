#!/bin/sh
# Packs STAGE/root, a tree from "make install", as a .deb, an .rpm and a tarball.
# The Makefile runs it.
set -eu

[ $# -eq 4 ] || { echo "usage: $0 STAGE VERSION ARCH OUTPUT" >&2; exit 2; }
stage=$1 version=${2#v} ARCH=$3 output=$(realpath "$4")
here=$(dirname "$(realpath "$0")")

case "$version" in
[0-9]*) ;;
*)
	echo "a package needs a version that starts with a digit, not \"$2\": build in a git clone, or give VERSION=v1.2.3" >&2
	exit 1
	;;
esac
# Both formats sort 1.0.0~rc.1 before 1.0.0, and keep the hyphen for their own use.
PACKAGE_VERSION=$(echo "$version" | sed 's/-/~/; s/-/./g')
export ARCH PACKAGE_VERSION

cp "$here/postinstall.sh" "$here/preremove.sh" "$here/postremove.sh" "$stage"
cd "$stage"
for format in deb rpm; do
	"${GO:-go}" run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.46.3 package \
		--config "$here/nfpm.yaml" --packager "$format" --target "$output"
done

name=cgdoctor_${version}_linux_$ARCH
tar --create --gzip --file "$output/$name.tar.gz" --transform "s/^root/$name/" \
	--sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX --mtime="@$SOURCE_DATE_EPOCH" root
