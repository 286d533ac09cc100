// Package clustertest runs real nats-server processes on loopback, and a proxy
// that cuts a client off from them. It is for tests, and imports nothing of ours.
package clustertest
