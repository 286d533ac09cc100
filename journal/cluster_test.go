package journal

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"akm/internal/diag"
	"akm/journal/internal/layout"
	"akm/test/clustertest"
)

// clustered is three real servers. Each client counts as a machine of its own.
type clustered struct {
	t     testing.TB
	nodes clustertest.Cluster
}

func (c clustered) open() *Journal { return join(c.t, Cluster{URL: c.nodes.URL()}) }

func (c clustered) crash(j *Journal) {
	must(j.Info(c.t.Context()))
	conn := j.link.Current()
	c.nodes[slices.IndexFunc(c.nodes, func(n *clustertest.Node) bool { return n.Name == conn.ConnectedServerName() })].Kill()
	eventually(c.t, "another server", func() bool { return j.link.Current() != conn })
	c.nodes.Recover()
}

func join(t testing.TB, c Cluster) *Journal {
	t.Helper()
	j, err := Open(t.Context(), Options{Dir: t.TempDir(), Cluster: c})
	check(t, err)
	t.Cleanup(func() { check(t, j.Close()) })
	return j
}

func TestClusterConforms(t *testing.T) {
	conform(t, func(t *testing.T) deployment { return clustered{t, clustertest.Start(t)} })
}

func TestClusterGetsItsStreamsFromRacingFirstClients(t *testing.T) {
	t.Parallel()
	nodes := clustertest.Start(t)
	var clients errgroup.Group
	for range 6 {
		clients.Go(func() error {
			j, err := Open(t.Context(), Options{Dir: t.TempDir(), Cluster: Cluster{URL: nodes.URL()}})
			if err != nil {
				return err
			}
			defer j.Close()
			return errOf(j.Append(t.Context(), Head{}, record(NewID(), 1)))
		})
	}
	check(t, clients.Wait())
	j := clustered{t, nodes}.open()
	equal(t, must(j.Info(t.Context())).Records, 6)
	for _, want := range layout.ClusterStreams(3) {
		equal(t, must(streamsOf(j).Stream(t.Context(), want.Name)).CachedInfo().Config.Replicas, 3)
	}
}

func TestClusterKeepsWhatItAcknowledgedThroughTheDeathOfAllServers(t *testing.T) {
	t.Parallel()
	c := clustered{t, clustertest.Start(t)}
	j, taken := c.open(), make(chan string)
	drain(t, c.open(), "q", taken)
	run, head := writeRun(t, j, 50)
	for _, n := range c.nodes {
		n.Kill()
	}
	c.nodes.Recover()
	equal(t, len(must(readRun(t, j, run))), 50)
	must(j.Append(t.Context(), head, record(run, 51)))
	check(t, j.Enqueue(t.Context(), "q", "k", []byte("work")))
	equal(t, receive(t, taken), "work")
}

func TestClusterPresumesNobodyLostForItsOwnOutage(t *testing.T) {
	t.Parallel()
	const silence = 20 * time.Second
	nodes := clustertest.Start(t)
	network := clustertest.NewProxy(t, nodes...)
	p := must(join(t, Cluster{URL: network.URL, Silence: silence}).Announce())
	defer p.Close()
	// The process is slower to come back than the servers, and than a newcomer.
	network.Cut()
	for _, n := range nodes {
		n.Kill()
	}
	time.Sleep(silence)
	nodes.Recover()
	newcomer := clustered{t, nodes}.open()
	equal(t, newcomer.Alive(p.Process), true)
	eventually(t, "its silence to count", func() bool { return !newcomer.Alive(p.Process) })
}

// single returns the settings for a new server that is in no cluster.
func single(t testing.TB) (*clustertest.Node, Cluster) {
	n := clustertest.Single(t, clustertest.JetStream)
	return n, Cluster{URL: n.URL(), Replicas: 1}
}

func TestAProcessElsewhereIsLostWhenSilentOrSignedOff(t *testing.T) {
	t.Parallel()
	n, c := single(t)
	network := clustertest.NewProxy(t, n)
	here, there := join(t, c), join(t, Cluster{URL: network.URL, Replicas: 1, Silence: time.Second})
	is := func(p *Presence, want bool) {
		t.Helper()
		eventually(t, fmt.Sprint("Alive to be ", want), func() bool { return here.Alive(p.Process) == want })
	}
	brief := must(there.Announce())
	defer brief.Close()
	patient := must(join(t, Cluster{URL: network.URL, Replicas: 1, Silence: time.Hour}).Announce())
	equal(t, there.Alive(brief.Process), true)
	network.Cut()
	is(brief, false)
	equal(t, here.Alive(patient.Process), true)
	network.Mend()
	is(brief, true)

	leaving := must(join(t, Cluster{URL: c.URL, Replicas: 1, Silence: time.Hour}).Announce())
	equal(t, here.Alive(leaving.Process), true)
	check(t, leaving.Close())
	is(leaving, false)
	check(t, patient.Close())
}

func TestRestoreReplacesAClustersRunsOnlyWhenToldAndUnused(t *testing.T) {
	t.Parallel()
	source := newEmbedded(t).open()
	saved, _ := writeRun(t, source, 3)
	backup := backupOf(t, source)
	_, c := single(t)
	j, dir := join(t, c), t.TempDir()
	later, _ := writeRun(t, j, 5)
	restore := func(backup []byte, overwrite bool) (string, error) {
		return Restore(t.Context(), Options{Dir: dir, Cluster: c}, bytes.NewReader(backup), overwrite)
	}
	wantCode(t, errOf(restore(backup, false)), diag.AlreadyExists, "has runs already")
	wantCode(t, errOf(restore(backup[:len(backup)-1], true)), diag.JournalDamaged, "damaged")
	p := must(j.Announce())
	wantCode(t, errOf(restore(backup, true)), diag.Contended, "in use")
	check(t, p.Close())
	equal(t, fmt.Sprint(listRuns(t, j, Filter{})), "["+later+"]")

	former := must(restore(backup, true))
	equal(t, fmt.Sprint(listRuns(t, j, Filter{})), "["+saved+"]")
	must(j.Append(t.Context(), must(j.Entry(t.Context(), saved)).Head, record(saved, 4)))
	must(restore(must(os.ReadFile(former)), true))
	equal(t, len(must(readRun(t, j, later))), 5)
}
