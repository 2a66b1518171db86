#!/bin/sh
# Runs before the .deb or .rpm is removed or replaced. It never reloads systemd.
set -e

# dpkg says "remove", and rpm counts the versions that will be left.
case "$1" in
remove | 0) ;;
*) exit 0 ;;
esac

if [ -d /run/systemd/system ]; then
	# systemctl is silenced, since after an upgrade it advises a reload.
	systemctl stop cgdoctor.service 2>/dev/null || echo 'cgdoctor: the service did not stop' >&2
	systemctl reset-failed cgdoctor.service 2>/dev/null || true
fi
if command -v systemctl >/dev/null; then
	systemctl --root=/ --no-reload disable cgdoctor.service || true
fi
if [ -e /usr/share/cgdoctor/cgdoctor.service ]; then
	rm -f /usr/lib/systemd/system/cgdoctor.service
fi
rm -f /var/lib/cgdoctor/installed
# Either may hold someone else's file, such as the DaemonSet's socket.
rmdir /var/lib/cgdoctor /run/cgdoctor 2>/dev/null || true
