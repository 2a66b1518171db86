#!/bin/sh
# Runs after the .deb or .rpm is installed or upgraded. It never reloads systemd:
# on a node with a latent fault, a reload can break running pods. systemd reads
# a new unit by itself, when that is first named.
set -e

# It tells an upgrade, which respects a disabled service, from an installation.
# dpkg's arguments are the same for an upgrade and for a return after removal.
installed=/var/lib/cgdoctor/installed

if [ -e /usr/share/cgdoctor/cgdoctor.service ]; then
	mkdir -p /usr/lib/systemd/system
	cp -p /usr/share/cgdoctor/cgdoctor.service /usr/share/cgdoctor/cgdoctor-publisher.service /usr/lib/systemd/system/
fi

if command -v systemd-sysusers >/dev/null; then
	systemd-sysusers /usr/lib/sysusers.d/cgdoctor.conf
elif command -v groupadd >/dev/null; then
	groupadd --system --force cgdoctor
fi

command -v systemctl >/dev/null || exit 0
journalctl --update-catalog || true

action=try-restart
if [ ! -e "$installed" ]; then
	action=restart
	# With --root only the link is made. Through PID 1, enable would reload it, or
	# with --no-reload leave newer versions asking for a reload of every unit.
	systemctl --root=/ --no-reload enable cgdoctor.service || true
	mkdir -p "${installed%/*}"
	: >"$installed"
fi

[ -d /run/systemd/system ] || exit 0
if [ -x /usr/sbin/policy-rc.d ] && ! /usr/sbin/policy-rc.d --quiet cgdoctor restart; then
	exit 0
fi
# A daemon that does not start is no reason to leave the package half installed.
# systemctl is silenced, since after an upgrade it advises a reload.
systemctl "$action" cgdoctor.service 2>/dev/null ||
	echo 'cgdoctor: the service did not start; see "systemctl status cgdoctor"' >&2
# The publisher runs only where an operator has started it.
systemctl try-restart cgdoctor-publisher.service 2>/dev/null ||
	echo 'cgdoctor: the publisher did not restart; see "systemctl status cgdoctor-publisher"' >&2
if [ "$(systemctl show --property=NeedDaemonReload cgdoctor.service)" = NeedDaemonReload=yes ]; then
	echo 'cgdoctor: systemd was not reloaded, and need not be: any change to the unit applies from the next boot'
fi
