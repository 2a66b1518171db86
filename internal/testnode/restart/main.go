// Command restart simulates a restart of containerd on the tutorial's demo node, and the
// recreation of its pods. It writes the node again, and keeps only containerd's config.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cgdoctor/cgdoctor/collector"
	"github.com/cgdoctor/cgdoctor/internal/testnode"
)

// "make demo" unpacks the archive into the directory.
const (
	archive   = "testdata/nodes/missing-version-line.txtar"
	directory = "bin/demo-node"
	config    = "/etc/containerd/config.toml"
)

func main() {
	if err := restart(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "restart:", err)
		os.Exit(1)
	}
}

func restart(ctx context.Context) error {
	content, err := os.ReadFile(filepath.Join(directory, config))
	if err != nil {
		return fmt.Errorf(`%w; run "make demo" first`, err)
	}
	node, err := testnode.Load(archive)
	if err != nil {
		return err
	}
	before, err := collector.Inspect(ctx, collector.Options{
		Root: directory, KubeletVersion: node.KubeletVersion, RuntimeVersion: node.RuntimeVersion,
	})
	if err != nil {
		return err
	}
	driver := before.Runtime.NextDriver
	if driver == nil {
		return errors.New(config + ` gives containerd no driver; correct it, or start again with "make demo"`)
	}

	var changes string
	for _, pod := range before.Pods {
		changes += fmt.Sprintf("pod %s/%s driver=%s\n", pod.Namespace, pod.Name, driver.Value)
	}
	changes += fmt.Sprintf("-- %s --\n%s", config, content)
	if err := node.Amend(changes); err != nil {
		return err
	}
	if err := os.RemoveAll(directory); err != nil {
		return err
	}
	if err := node.Unpack(directory); err != nil {
		return err
	}
	fmt.Printf("containerd restarted with the %s driver, and %d pods were recreated\n", driver.Value, len(before.Pods))
	return nil
}
