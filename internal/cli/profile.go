package cli

import (
	"github.com/spf13/cobra"

	"github.com/cgdoctor/cgdoctor/internal/output/printable"
)

// profileCommand is what "kubectl cgdoctor diff" runs on each node.
func profileCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "profile", Short: "Print what diff compares of the node, as JSON", Args: noArguments, Hidden: true,
	}
	flags := addTarget(command)
	all := command.Flags().Bool("all", false, "include what always differs, such as host names and addresses")
	command.RunE = func(command *cobra.Command, _ []string) error {
		profile, err := readProfile(command.Context(), flags.options, *all)
		if err != nil {
			return err
		}
		return printable.WriteJSON(command.OutOrStdout(), profile, "")
	}
	return command
}
