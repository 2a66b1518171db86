#!/bin/sh
# Runs once the .deb's or .rpm's files are gone: the catalog's index still has their text.
if command -v journalctl >/dev/null; then
	journalctl --update-catalog || true
fi
