package journal

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"

	"akm/internal/diag"
	"akm/journal/internal/host"
	"akm/journal/internal/layout"
	"akm/journal/internal/lifelock"
	"akm/journal/internal/link"
	"akm/journal/internal/remote"
)

const (
	defaultReplicas = 3
	maxReplicas     = 5
	defaultSilence  = time.Minute
)

// Cluster names external NATS servers, which replace the embedded host. The
// zero Cluster names none.
type Cluster struct {
	// URL lists the servers, with commas between them.
	URL string
	// Creds is a NATS credentials file.
	Creds string
	// CA is a PEM file that replaces the system's roots. Cert and Key are the client's own.
	CA, Cert, Key string
	// Replicas is the least number of copies of each stream. Zero means 3.
	Replicas int
	// Silence is how long this process may go unheard before other machines
	// presume it lost. Zero means a minute.
	Silence time.Duration
}

func (c *Cluster) files() map[string]*string {
	return map[string]*string{"AKM_JOURNAL_CREDS": &c.Creds, "AKM_JOURNAL_CA": &c.CA, "AKM_JOURNAL_CERT": &c.Cert, "AKM_JOURNAL_KEY": &c.Key}
}

// ClusterFromEnv reads the AKM_JOURNAL_* variables. Without AKM_JOURNAL_URL it reads no other.
func ClusterFromEnv() (c Cluster, err error) {
	if c.URL = os.Getenv("AKM_JOURNAL_URL"); c.URL == "" {
		return c, nil
	}
	for name, path := range c.files() {
		if *path = os.Getenv(name); *path == "" {
			continue
		}
		if _, err := os.Stat(*path); err != nil {
			// The value is not shown: it may be the secret itself.
			return c, diag.Errorf(diag.JournalMisconfigured, "%s names no file that can be read", name).WithHint("Give the path of the file.")
		}
		if *path, err = filepath.Abs(*path); err != nil {
			return c, err
		}
	}
	if text := os.Getenv("AKM_JOURNAL_REPLICAS"); text != "" {
		if c.Replicas, err = strconv.Atoi(text); err != nil || c.Replicas < 1 || c.Replicas > maxReplicas {
			return c, diag.Errorf(diag.JournalMisconfigured, "AKM_JOURNAL_REPLICAS is %q", text).WithHint("Give a number from 1 to %d.", maxReplicas)
		}
	}
	if text := os.Getenv("AKM_JOURNAL_SILENCE"); text != "" {
		if c.Silence, err = time.ParseDuration(text); err != nil || c.Silence < time.Second || c.Silence > layout.MaxSilence {
			return c, diag.Errorf(diag.JournalMisconfigured, "AKM_JOURNAL_SILENCE is %q", text).WithHint("Give a time from 1s to 1h, such as 90s.")
		}
	}
	return c, nil
}

// Environ returns the variables from which ClusterFromEnv reads c.
func (c Cluster) Environ() []string {
	env := []string{
		"AKM_JOURNAL_URL=" + c.URL,
		"AKM_JOURNAL_REPLICAS=" + strconv.Itoa(cmp.Or(c.Replicas, defaultReplicas)),
		"AKM_JOURNAL_SILENCE=" + cmp.Or(c.Silence, defaultSilence).String(),
	}
	for name, path := range c.files() {
		env = append(env, name+"="+*path)
	}
	return env
}

// membership is what a Journal on a cluster has beyond one on the embedded host.
type membership struct {
	servers *remote.Servers
	// site is shared by exactly the processes that see each other's locks.
	site    string
	silence time.Duration
}

// openCluster keeps only its locks in dir.
func openCluster(ctx context.Context, dir string, o Options) (*Journal, error) {
	c := o.Cluster
	servers, err := remote.New(remote.Options{URL: c.URL, Creds: c.Creds, CA: c.CA, Cert: c.Cert, Key: c.Key})
	if err != nil {
		return nil, err
	}
	locks := filepath.Join(dir, "cluster")
	site, err := siteOf(locks)
	if err != nil {
		return nil, host.Explain(dir, err)
	}
	j := &Journal{
		dir: dir, lives: lifelock.In(locks), blobTurn: semaphore.NewWeighted(blobPartsInFlight),
		cluster: &membership{servers: servers, site: site, silence: cmp.Or(c.Silence, defaultSilence)},
	}
	j.link, err = link.Open(ctx, link.Server{Connect: servers.Connect, Explain: servers.Explain, Patience: o.patience, Replicated: true})
	if err != nil {
		return nil, err
	}
	if err := servers.EnsureStreams(ctx, j.link, cmp.Or(c.Replicas, defaultReplicas)); err != nil {
		j.link.Close()
		return nil, err
	}
	// Signing off the processes that died here spares other machines the silence timeout.
	for _, id := range j.lives.Sweep() {
		j.signOff(id)
	}
	return j, nil
}
