// Package backend keeps akm's rows in the operating system's scheduler: the
// user's crontab, or launchd. It changes only rows that bear its own marker.
// Of ours it imports only the leaves under internal.
package backend
