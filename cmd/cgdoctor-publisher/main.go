// Command cgdoctor-publisher shows what a node's cgdoctor daemon finds as
// Kubernetes Events and node conditions.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/cgdoctor/cgdoctor/internal/cluster/publisher"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	os.Exit(publisher.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
