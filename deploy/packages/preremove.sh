#!/bin/sh
# Runs before the .deb or .rpm is removed or replaced. It never reloads systemd.
set -e

# dpkg says "remove", and rpm counts the versions that will be left.
case "$1" in
remove | 0) ;;
*) exit 0 ;;
esac

for unit in cgdoctor-publisher.service cgdoctor.service; do
	if [ -d /run/systemd/system ]; then
		# systemctl is silenced, since after an upgrade it advises a reload.
		systemctl stop "$unit" 2>/dev/null || echo "cgdoctor: $unit did not stop" >&2
		systemctl reset-failed "$unit" 2>/dev/null || true
	fi
	if command -v systemctl >/dev/null; then
		systemctl --root=/ --no-reload disable "$unit" || true
	fi
	if [ -e "/usr/share/cgdoctor/$unit" ]; then
		rm -f "/usr/lib/systemd/system/$unit"
	fi
done
rm -f /var/lib/cgdoctor/installed
# Either may hold someone else's file, such as the DaemonSet's socket.
rmdir /var/lib/cgdoctor /run/cgdoctor 2>/dev/null || true
