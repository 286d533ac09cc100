package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"akm/internal/atomicfile"
	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/journal/internal/layout"
)

// format is the version of the streams' layout. The file that holds it is
// written once they all exist, and before any client is served.
const format = 1

// Exists reports whether dir holds a store, or what is left of one.
func Exists(dir string) bool {
	_, noFormat := os.Stat(formatPath(dir))
	_, noStreams := os.Stat(streamsDir(dir))
	return !errors.Is(noFormat, fs.ErrNotExist) || !errors.Is(noStreams, fs.ErrNotExist)
}

// openStore starts the server on dir, and returns once it has every stream.
func openStore(ctx context.Context, dir string, log *logger, syncAlways bool) (_ *server.Server, _ *nats.Conn, err error) {
	established, err := checkFormat(dir)
	if err != nil {
		return nil, nil, err
	}
	srv, err := server.NewServer(&server.Options{
		ServerName: "akm",
		DontListen: true,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   dir,
		SyncAlways: syncAlways,
		// The default quota is a share of the space that was free at the start.
		JetStreamMaxStore:  math.MaxInt64 / 2,
		JetStreamMaxMemory: 1 << 30,
		// A suspended client must not slow down those who send to it.
		NoFastProducerStall:   true,
		StreamMaxBufferedMsgs: 1 << 20,
	})
	if err != nil {
		return nil, nil, err
	}
	srv.SetLogger(log, false, false)
	srv.Start()
	defer func() {
		if err != nil {
			srv.Shutdown()
		}
	}()
	if err := log.fatal(); err != nil {
		return nil, nil, err
	}
	conn, err := nats.Connect("", nats.InProcessServer(srv), nats.Timeout(time.Minute), nats.NoReconnect())
	if err != nil {
		return nil, nil, err
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute))
	if err != nil {
		return nil, nil, err
	}
	loaded, err := loadedStreams(srv)
	if err != nil {
		return nil, nil, err
	}
	var streams errgroup.Group
	for _, config := range layout.Streams() {
		if !loaded[config.Name] {
			streams.Go(func() error { return createStream(ctx, js, config, dir, established) })
		}
	}
	if err := streams.Wait(); err != nil {
		return nil, nil, err
	}
	if !established {
		crashpoint.At("host.streams-created")
		err = writeFormat(dir)
	}
	return srv, conn, err
}

func checkFormat(dir string) (established bool, err error) {
	content, err := os.ReadFile(formatPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	found, err := strconv.Atoi(strings.TrimSpace(string(content)))
	if err != nil {
		return false, diag.Errorf(diag.JournalDamaged, "the journal is damaged: %s does not hold a version number", formatPath(dir)).
			WithHint("If no newer akm has used this store, delete that file; it is written again.")
	}
	if found != format {
		return false, diag.Errorf(diag.Incompatible, "the journal in %s has format %d, and this akm reads format %d", dir, found, format).
			WithHint("Use the version of akm that wrote it, or a newer one. If no other has used this store, %s is damaged: delete it.", formatPath(dir))
	}
	return true, nil
}

func writeFormat(dir string) error {
	// The server syncs its files, but not every directory that leads to them.
	for parent := streamsDir(dir); parent != dir; parent = filepath.Dir(parent) {
		if err := atomicfile.Sync(parent); err != nil {
			return err
		}
	}
	if err := atomicfile.Replace(formatPath(dir), fmt.Appendln(nil, format), 0o600); err != nil {
		return err
	}
	return atomicfile.Sync(filepath.Dir(dir))
}

func loadedStreams(srv *server.Server) (map[string]bool, error) {
	info, err := srv.Jsz(&server.JSzOptions{Accounts: true, Streams: true})
	if err != nil {
		return nil, err
	}
	loaded := map[string]bool{}
	for _, account := range info.AccountDetails {
		for _, stream := range account.Streams {
			loaded[stream.Name] = true
		}
	}
	return loaded, nil
}

// createStream creates a stream only where that can hide no loss: the server
// reports a stream with damaged metadata as one that does not exist.
func createStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig, dir string, established bool) error {
	if config.Storage == jetstream.FileStorage {
		files := filepath.Join(streamsDir(dir), config.Name)
		if established || holdsMessages(files) {
			return diag.Errorf(diag.JournalDamaged, "the journal is damaged: the stream in %s is missing or cannot be loaded, which affects every run", files).
				WithHint("See %s. Restore a backup with `akm journal restore --force`, or move %s away to start an empty journal.", logPath(dir), dir)
		}
		// A host that died during the very first start may have left half a stream.
		if err := os.RemoveAll(files); err != nil {
			return err
		}
	}
	crashpoint.At("host.creating-stream")
	if _, err := js.CreateStream(ctx, config); err != nil {
		return fmt.Errorf("create stream %s: %w", config.Name, err)
	}
	return nil
}

func holdsMessages(stream string) bool {
	files, _ := os.ReadDir(filepath.Join(stream, "msgs"))
	for _, f := range files {
		if info, err := f.Info(); filepath.Ext(f.Name()) == ".blk" && (err != nil || info.Size() > 0) {
			return true
		}
	}
	return false
}
