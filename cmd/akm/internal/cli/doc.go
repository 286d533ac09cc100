// Package cli is akm's command line, one file per subcommand. It may import
// any package of ours.
//
// A subcommand is a method of app that returns a *cobra.Command, named in its
// group's list. Its Use line declares its arguments, as <required>, [optional]
// or [many...], and its RunE ends in app.print or an error. A command with no
// RunE is a group.
package cli
