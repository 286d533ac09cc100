// Package trace sends a run to an OpenTelemetry collector, as OTLP's JSON over HTTP.
//
// The spans are derived from the run's state once it has stopped, so they cover
// every process that drove it. They hold names, times, models and counts: never a
// prompt, a param, an output or a failure's text.
//
// Of ours it imports view, machine, ir and leaves.
package trace
