package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/semaphore"

	"akm/internal/diag"
	"akm/journal/internal/host"
	"akm/journal/internal/layout"
	"akm/journal/internal/lifelock"
	"akm/journal/internal/link"
	"akm/journal/internal/receipt"
)

// HostArg is the first argument of a program that is re-executed as the host.
// The second is the directory to pass to ServeHost.
const HostArg = host.Arg

var (
	// ErrFenced means that another writer came first.
	ErrFenced = errors.New("another writer came first")
	// ErrNotFound means that there is no such run, entry or blob.
	ErrNotFound = errors.New("not in the journal")
	// ErrPruned is the ErrNotFound of a run that was pruned. Its id cannot be used again.
	ErrPruned = fmt.Errorf("pruned, and so %w", ErrNotFound)
	// ErrNoListener means that nobody listens on an address. That is no proof of
	// death: after a host restart everybody is absent for a moment.
	ErrNoListener = errors.New("nobody is listening")
)

const defaultPatience = 30 * time.Second

// Options say which journal to open.
type Options struct {
	// Dir holds the locks, and the store unless that is on a Cluster.
	Dir     string
	Cluster Cluster
	// Executable is run as `<Executable> __host <Dir>` when there is no host.
	// The default is this program.
	Executable string

	// patience is how long a call is tried. Tests shorten it.
	patience time.Duration
}

// Journal is a connection to a store. It is safe for concurrent use.
type Journal struct {
	dir   string
	link  *link.Link
	host  atomic.Pointer[host.Greeting]
	lives lifelock.Dir
	// receipts is zero unless the store is embedded.
	receipts receipt.Dir
	// counts writes the receipt that each record has.
	counts   receipt.Writer
	blobTurn *semaphore.Weighted
	checked  checkedLately
	// cluster is nil if the store is embedded.
	cluster *membership
}

// ServeHost is the body of the host process, which must exit when it returns.
func ServeHost(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	return host.Serve(dir)
}

// Exists reports whether there is a store. It starts and creates nothing, and
// takes it that a cluster has one.
func Exists(o Options) bool { return o.Cluster.URL != "" || host.Exists(o.Dir) }

// Open joins the cluster, or else the directory's host. It first creates the store, or starts the host, if need be.
func Open(ctx context.Context, o Options) (*Journal, error) {
	if o.Dir == "" {
		return nil, errors.New("open the journal: no directory given")
	}
	dir, err := filepath.Abs(o.Dir)
	if err == nil && o.Executable != "" {
		o.Executable, err = filepath.Abs(o.Executable)
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, host.Explain(o.Dir, err)
	}
	o.patience = cmp.Or(o.patience, defaultPatience)
	if o.Cluster.URL != "" {
		return openCluster(ctx, dir, o)
	}
	j := &Journal{dir: dir, lives: lifelock.In(dir), receipts: receipt.In(dir), blobTurn: semaphore.NewWeighted(blobPartsInFlight)}
	j.counts.Dir = j.receipts
	j.link, err = link.Open(ctx, link.Server{
		Connect: func(ctx context.Context, options ...nats.Option) (*nats.Conn, error) {
			return j.connect(ctx, o.Executable, options)
		},
		Explain:  func(err error) error { return host.Explain(dir, err) },
		Patience: o.patience,
		Grouped:  layout.Grouped,
		Prepare:  j.checkBeforeReading,
		Failing:  j.suspectDamage,
	})
	if err != nil {
		return nil, err
	}
	return j, nil
}

func (j *Journal) connect(ctx context.Context, executable string, options []nats.Option) (*nats.Conn, error) {
	if _, err := os.Stat(j.dir); errors.Is(err, fs.ErrNotExist) || j.host.Load() != nil && !host.Exists(j.dir) {
		return nil, diag.Errorf(diag.JournalFailed, "the journal in %s was deleted while in use", j.dir).
			WithHint("Restore a backup with `akm journal restore`, or start the run afresh.")
	}
	for {
		socket, greeting, err := host.Dial(ctx, j.dir, executable)
		if err != nil {
			return nil, err
		}
		conn, err := host.NewClient(socket, options...)
		if err == nil {
			j.host.Store(&greeting)
			return conn, nil
		}
		// The host died between its greeting and the NATS handshake.
		_ = socket.Close()
		if ctx.Err() != nil {
			return nil, err
		}
	}
}

// Close hangs up. The host exits by itself some time after its last client.
func (j *Journal) Close() error {
	j.link.Close()
	j.counts.Close()
	return nil
}

// StopHost closes j, asks the host to exit and returns once it has. Any other
// client starts a new one.
func (j *Journal) StopHost(ctx context.Context) error {
	defer j.counts.Close()
	if j.cluster != nil {
		j.link.Close()
		return diag.Errorf(diag.InvalidFlagValue, "the journal is at %s, so akm runs no host", j.cluster.servers.Name).
			WithHint("Unset AKM_JOURNAL_URL to stop the host of this machine's own store.")
	}
	// A host that has just died is replaced first, or its successor would stay.
	if err := j.link.Flush(ctx); err != nil {
		j.link.Close()
		return err
	}
	conn := j.link.Retire()
	defer conn.Close()
	greeting := j.host.Load()
	_ = conn.Publish(greeting.StopSubject(), nil) // It fails when the host is going anyway.
	return j.awaitHost(ctx, greeting)
}

func (j *Journal) awaitHost(ctx context.Context, greeting *host.Greeting) error {
	wait, cancel := context.WithTimeout(ctx, defaultPatience)
	defer cancel()
	err := j.lives.Await(wait, greeting.ID)
	if err != nil && ctx.Err() == nil {
		return host.Explain(j.dir, fmt.Errorf("its host, process %d, does not stop", greeting.PID))
	}
	return err
}

// Info describes a store and its host.
type Info struct {
	// Dir and HostPID are the embedded store's. URL is a cluster's, without credentials.
	Dir           string `json:"dir,omitempty"`
	HostPID       int    `json:"hostPid,omitempty"`
	URL           string `json:"url,omitempty"`
	ServerVersion string `json:"serverVersion"`
	// Runs counts the runs in the index.
	Runs    uint64 `json:"runs"`
	Records uint64 `json:"records"`
	// Bytes is the size of all that is stored, blobs and logs included.
	Bytes     uint64 `json:"bytes"`
	BlobBytes uint64 `json:"blobBytes"`
	LogBytes  uint64 `json:"logBytes"`
	// DamagedBlocks are the copies kept of block files that were found damaged,
	// and the notes of those found missing.
	DamagedBlocks []string `json:"damagedBlocks,omitempty"`
}

// Info returns the store's present figures.
func (j *Journal) Info(ctx context.Context) (Info, error) {
	var info Info
	for _, stream := range layout.OnDisk {
		state, err := j.link.State(ctx, stream, "")
		if err != nil {
			return Info{}, err
		}
		info.Bytes += state.Bytes
		switch stream {
		case layout.Records:
			info.Records = state.Messages
		case layout.Index:
			info.Runs = state.Messages
		case layout.Blobs:
			info.BlobBytes = state.Bytes
		case layout.Logs:
			info.LogBytes = state.Bytes
		}
	}
	info.ServerVersion = j.link.Current().ConnectedServerVersion()
	if j.cluster != nil {
		info.URL = j.cluster.servers.Name
	} else {
		info.Dir, info.HostPID, info.DamagedBlocks = j.dir, j.host.Load().PID, host.Damaged(j.dir)
	}
	return info, nil
}

// entropy makes the ids of one millisecond ascend, and no two processes' collide.
var entropy = &ulid.LockedMonotonicReader{MonotonicReader: ulid.Monotonic(rand.Reader, 0)}

func newULID() ulid.ULID { return ulid.MustNew(ulid.Now(), entropy) }

// NewID returns a new ULID.
func NewID() string { return newULID().String() }

func checkRunID(run string) error {
	if !layout.Plain(run) {
		return fmt.Errorf("run id %q is not 1 to 64 letters, digits, hyphens and underscores", run)
	}
	return nil
}

func damaged(run, format string, args ...any) error {
	return diag.Errorf(diag.JournalDamaged, "the journal of run %s is damaged: %s", run, fmt.Sprintf(format, args...)).
		WithHint("`akm journal verify` lists the runs affected. Restore a backup with `akm journal restore`, or start the run afresh: for a workflow, with `akm workflow run --new`.")
}
