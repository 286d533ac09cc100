// Package retention deletes old runs together with all that akm keeps for them
// outside their records: on request, and by the config's journal.retention. It
// imports nothing of the command line.
package retention
