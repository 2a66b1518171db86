// Package lab tests cgdoctor on real nodes in QEMU. The tests need the build
// tag "lab", and the slow ones "labfull" too. See docs/dev/lab.md.
package lab
