// Package timetable turns the enabled tasks and workflows into the scheduler's
// bindings, and keeps them up to date as files and the config are edited.
package timetable
