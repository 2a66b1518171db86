#!/bin/sh
# Packs aks.txtar with the tools that the collector and people use. What is in read/
# must give the same node as the txtar, and what is in refused/ an error that says why.
# Needs zip, 7zip, libarchive-tools, bzip2, lz4, xz-utils and zstd.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
read=$here/repacked/read
refused=$here/repacked/refused
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf "$here/repacked"
mkdir -p "$read" "$refused" "$work/node" "$work/pipes/collect" "$work/odd"
seven() { 7zz a -bd -bso0 "$@"; }

cd "$work/node"
awk '/^-- .* --$/ { file = $2; system("mkdir -p $(dirname " file ")"); next } file { print >file }' "$here/aks.txtar"

# The collector adds each command's output through a named pipe.
zip -qrD "$read/fifo.zip" . -x 'collect/crictl_*'
for output in collect/crictl_*; do
	mkfifo "../pipes/$output"
	cat "$output" >"../pipes/$output" &
	(cd ../pipes && zip -q --fifo "$read/fifo.zip" "$output")
done

tar -cf ../node.tar .
zip -qr -fz "$read/zip64.zip" .
seven "$read/lzma2.7z" .
seven -m0=lzma -ms=off "$read/lzma.7z" .
bzip2 <../node.tar >"$read/node.tar.bz2"
lz4 <../node.tar >"$read/node.tar.lz4"
xz -9 <../node.tar >"$read/node.tar.xz"
zstd -19 <../node.tar >"$read/node.tar.zst"
gzip <../node.tar | gzip >"$read/twice.tar.gz.gz"
bsdtar -czf - . >"$read/padded.tar.gz"
bsdtar -cjf - . >"$read/padded.tar.bz2"
bsdtar -cJf - . >"$read/padded.tar.xz"
bsdtar --lz4 -cf - . >"$read/padded.tar.lz4"
# Padded in the same way, but with a checksum, which bsdtar's own zstd leaves out.
dd if="$read/node.tar.zst" of="$read/padded.tar.zst" bs=10240 conv=sync status=none
zip -qj "$read/zip-inside.zip" "$read/fifo.zip"
seven "$read/7z-inside.7z" "$read/lzma2.7z"
tar -C "$read" -czf "$read/zip-inside-twice.tar.gz" zip-inside.zip

zip -qr -P password "$refused/encrypted.zip" .
seven -ppassword "$refused/encrypted.7z" .
seven -tzip -mm=deflate64 "$refused/deflate64.zip" .
seven -m0=ppmd "$refused/ppmd.7z" .
zstd --long=30 <../node.tar >"$refused/window.tar.zst"
xz --lzma2=dict=128MiB <../node.tar >"$refused/window.tar.xz"
gzip <"$read/fifo.zip" >"$refused/node.zip.gz"
gzip <"$read/twice.tar.gz.gz" >"$refused/thrice.tar.gz.gz.gz"
zip -qj "$refused/two-inside.zip" "$read/fifo.zip" "$read/node.tar.xz"
zip -qj "$refused/inside-thrice.zip" "$read/zip-inside-twice.tar.gz"

cd ../odd
truncate -s 65M zeros
seven -mx1 -md=128m "$refused/window.7z" zeros
long=$(printf '%0250d/' 1 2 3 4 5 6 7 8)
mkdir -p "names/$long"
(cd "names/$long" && seq 2200 | xargs touch)
seven "$refused/names.7z" names
