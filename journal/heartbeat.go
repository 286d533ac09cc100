package journal

import (
	"context"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"akm/internal/sleep"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

// On a cluster each presence keeps one message up to date, which says how long
// it may be silent. Its age is read from the server's clock, so the clocks of
// akm's machines need not agree.
const (
	beatsPerSilence = 6
	// signedOff is the last message of a presence.
	signedOff = "gone"
	// inquiryPatience bounds each question about a process elsewhere.
	inquiryPatience = 2 * time.Second
)

// siteOf creates a directory for locks, and names it uniquely among machines,
// boots, containers and copies.
func siteOf(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	machine, err := os.Hostname()
	if err != nil {
		return "", err
	}
	var file syscall.Stat_t
	if err := syscall.Stat(dir, &file); err != nil {
		return "", err
	}
	return hashOf(fmt.Appendln(nil, machine, bootID(), file.Dev, file.Ino))[:16], nil
}

func pingAddress(id string) string { return "alive-" + id }

// beat shows other machines that id is alive, from its return until stop.
func (j *Journal) beat(id string) (stop func(), err error) {
	silence := j.cluster.silence
	stopAnswering, err := j.Listen(pingAddress(id), func(_ []byte, reply func([]byte)) { reply(nil) })
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	send := func() error { return j.link.Put(ctx, layout.Alive(id), []byte(silence.String())) }
	if err := send(); err != nil {
		cancel()
		stopAnswering()
		return nil, err
	}
	var heart sync.WaitGroup
	heart.Go(func() {
		for sleep.For(ctx, silence/beatsPerSilence) {
			_ = send() // That it fails is what the others are to notice.
		}
	})
	return sync.OnceFunc(func() {
		cancel()
		heart.Wait()
		stopAnswering()
		j.signOff(id)
	}), nil
}

// signOff waits for no answer. If the message is lost, the silence timeout has the same effect.
func (j *Journal) signOff(id string) {
	_ = j.link.Current().Publish(layout.Alive(id), []byte(signedOff))
}

// presumedLost is false in any doubt, because a wrong "lost" would run a step twice.
func (j *Journal) presumedLost(id string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), inquiryPatience)
	defer cancel()
	last, err := j.link.Last(ctx, layout.Presence, layout.Alive(id))
	if err != nil || string(last.Data) == signedOff {
		return err == nil
	}
	silence, err := time.ParseDuration(string(last.Data))
	if err != nil {
		silence = j.cluster.silence // Its last beat has expired.
	}
	// Silence counts only while a beat could have been stored: the whole cluster may have been down.
	now, ledSince, err := j.link.Clock(ctx, layout.Presence)
	if err != nil || now.Sub(last.Time) < silence || now.Sub(ledSince) < silence || j.link.ReconnectedWithin(silence) {
		return false
	}
	return j.unreachable(id)
}

// unreachable pings the process directly, because its heartbeats are not stored while the stream has
// no leader.
func (j *Journal) unreachable(id string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), inquiryPatience)
	defer cancel()
	_, err := j.Call(ctx, pingAddress(id), nil)
	return err != nil && !j.link.Current().IsClosed()
}

// present returns the processes that are not presumed lost, on any machine.
func (j *Journal) present(ctx context.Context) (ids []string, err error) {
	err = j.link.Scan(ctx, layout.Presence, ">", 0, func(m link.Message) error {
		if id := runIn(m.Subject); string(m.Data) != signedOff && !j.presumedLost(id) {
			ids = append(ids, id)
		}
		return nil
	})
	return ids, err
}
