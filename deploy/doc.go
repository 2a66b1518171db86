// Package deploy holds the files that install cgdoctor and connect it to other
// tools. Its tests hold them to the real command line.
package deploy
