// Command kubectl-cgdoctor is the kubectl plugin that asks cgdoctor on every node of a cluster.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/klog/v2"

	"github.com/cgdoctor/cgdoctor/internal/cluster/plugin"
)

func main() {
	// client-go logs errors that it also returns, and would write a node's text to the terminal unescaped.
	klog.SetLogger(klog.Logger{})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	os.Exit(plugin.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
