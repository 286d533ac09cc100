// Package cli is akm's command line, one file per subcommand. It reaches the
// resolver, the scheduler and the journal only through app.
//
// A subcommand is a method of akm that returns a *cobra.Command, named in its
// group's list. Its Use line declares its arguments, as <required>, [optional]
// or [many...], and its RunE ends in akm.print or an error. A command with no
// RunE is a group.
package cli
