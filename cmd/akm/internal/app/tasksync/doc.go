// Package tasksync decides which rows the operating system's scheduler should
// hold, from the bundles' schedules and scheduler.enabled, and puts them there.
// It may import any package of ours but the command line.
package tasksync
