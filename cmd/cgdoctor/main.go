// Command cgdoctor finds cgroup driver and swap faults on a Kubernetes node.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/cgdoctor/cgdoctor/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
