package cli

import (
	"errors"
	"fmt"
	"math/bits"
	"time"

	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/bpf"
	"github.com/cgdoctor/cgdoctor/collector"
	"github.com/cgdoctor/cgdoctor/internal/daemon"
)

const shortestPoll = 100 * time.Millisecond

func daemonCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "daemon", Short: "Follow the node, alert to journald and answer on a socket", Args: noArguments,
		Long: `Watch the node, write a journal entry for each finding, change and kill, and
answer on a unix socket. cgdoctor.service runs this.`,
	}
	var options daemon.Options
	socket := addSocket(command)
	node := addTarget(command)
	flags := command.Flags()
	node.addIgnores(command)
	node.addExpect(command)
	flags.BoolVar(&options.NoEBPF, "no-ebpf", false, "use inotify and polling in place of eBPF")
	flags.DurationVar(&options.PollInterval, "poll-interval", collector.DefaultPollInterval,
		"how often to read everything again, in case an event was missed; 0 turns it off")
	flags.Uint32Var(&options.BufferBytes, "ring-buffer-bytes", bpf.DefaultBufferBytes,
		"size of the eBPF ring buffer, a power of two")
	flags.StringVar(&options.MetricsAddress, "metrics-address", "",
		"also serve /metrics and /healthz on this TCP `HOST:PORT`")
	flags.StringVar(&options.ForwardAddress, "forward-address", "",
		"also serve the report and the timeline to \"kubectl cgdoctor\" on this loopback `IP:PORT`")

	command.RunE = func(command *cobra.Command, _ []string) error {
		if options.PollInterval == 0 {
			options.PollInterval = collector.NoPolling
		} else if options.PollInterval < shortestPoll {
			return fmt.Errorf("--poll-interval must be 0 or at least %s", shortestPoll)
		}
		if bits.OnesCount32(options.BufferBytes) != 1 {
			return errors.New("--ring-buffer-bytes must be a power of two")
		}
		options.Options = collector.Options(node.options)
		options.Socket = *socket
		return daemon.Run(command.Context(), options, command.ErrOrStderr())
	}
	return command
}
