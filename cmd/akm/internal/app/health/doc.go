// Package health checks an installation: its config, engines, model map,
// bundles, journal and runs. It creates nothing, and sends no credential. It
// may import any package of ours but app and the front ends.
package health
