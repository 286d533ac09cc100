package clustertest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// Cluster is three servers.
type Cluster []*Node

// Start starts a cluster with no TLS and no credentials. Elections take
// seconds, so it skips a test, but not a benchmark, outside `make cluster`.
func Start(tb testing.TB) Cluster {
	tb.Helper()
	return StartWith(tb, func(n *Node, c Cluster) string {
		return fmt.Sprintf("server_name: %s\nlisten: %q\nhttp: %q\ncluster { name: akm, listen: %q, routes: [nats://%s, nats://%s, nats://%s] }\n%s",
			n.Name, n.Client, n.Monitor, n.Route, c[0].Route, c[1].Route, c[2].Route, JetStream)
	})
}

// StartWith is Start with the caller's configuration, which must use each node's name and addresses.
func StartWith(tb testing.TB, config func(*Node, Cluster) string) Cluster {
	tb.Helper()
	if _, measuring := tb.(*testing.B); !measuring && os.Getenv("AKM_TEST_CLUSTER") == "" {
		tb.Skip("`make cluster` runs this")
	}
	c := Cluster{newNode(tb, "nats1"), newNode(tb, "nats2"), newNode(tb, "nats3")}
	for _, n := range c {
		n.configure(config(n, c))
	}
	c.Recover()
	return c
}

// URL lists every node.
func (c Cluster) URL() string {
	var urls []string
	for _, n := range c {
		urls = append(urls, n.URL())
	}
	return strings.Join(urls, ",")
}

// Recover starts the nodes that are down, and waits until all have caught up
// and every stream and consumer has a leader.
func (c Cluster) Recover() {
	c[0].tb.Helper()
	for _, n := range c {
		if n.server == nil {
			n.Start()
		}
	}
	for _, n := range c {
		n.await("healthy", n.healthy)
	}
	c[0].await("in a cluster whose groups all have leaders", func() bool {
		leaders, ok := c.leaders()
		for _, leader := range leaders {
			ok = ok && leader != nil
		}
		return ok
	})
}

// Leader waits until a stream has a leader, and returns it.
func (c Cluster) Leader(stream string) (leader *Node) {
	c[0].tb.Helper()
	c[0].await("in a cluster with a leader for "+stream, func() bool {
		leaders, _ := c.leaders()
		leader = leaders[stream]
		return leader != nil
	})
	return leader
}

type group struct{ Leader string }

// leaders has, for each replicated group, the node that says that it leads it, or nil.
// It also reports whether every node that is up answered.
func (c Cluster) leaders() (map[string]*Node, bool) {
	leaders := map[string]*Node{}
	for _, n := range slices.DeleteFunc(slices.Clone(c), func(n *Node) bool { return n.server == nil }) {
		var jsz struct {
			Meta     group `json:"meta_cluster"`
			Accounts []struct {
				Streams []struct {
					Name      string
					Cluster   group
					Consumers []struct {
						Name    string
						Cluster group
					} `json:"consumer_detail"`
				} `json:"stream_detail"`
			} `json:"account_details"`
		}
		if !n.get("/jsz?consumers=true", &jsz) {
			return leaders, false
		}
		note := func(name string, g group) {
			if g.Leader == n.Name {
				leaders[name] = n
			} else if leaders[name] == nil {
				leaders[name] = nil
			}
		}
		note("the metadata", jsz.Meta)
		for _, account := range jsz.Accounts {
			for _, stream := range account.Streams {
				note(stream.Name, stream.Cluster)
				for _, consumer := range stream.Consumers {
					note(stream.Name+"/"+consumer.Name, consumer.Cluster)
				}
			}
		}
	}
	return leaders, true
}
