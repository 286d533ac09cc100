// Command bench measures akm beside the floor and the durable engines that are
// installed, and prints a Markdown table. Run it by `make bench`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"akm/bench/internal/site"
)

// patience bounds one measurement, and peerPatience one of a size that peers take.
const (
	patience     = 10 * time.Minute
	peerPatience = 2 * time.Minute
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	var usual, extra []string
	for _, w := range workloads {
		if w.extra {
			extra = append(extra, w.name)
		} else {
			usual = append(usual, w.name)
		}
	}
	workloadList := flag.String("workloads", strings.Join(usual, ","), "which workloads to run; there is also "+strings.Join(extra, ", "))
	peerList := flag.String("peers", "floor,dbos,restate,temporal", "what to measure beside akm; may be empty")
	rounds := flag.Int("rounds", 5, "how often to measure each figure")
	toolDir := flag.String("tools", "", "the `directory` that make has built and installed into")
	parent := flag.String("dir", "", "the `directory` for the stores, on the disk to be measured")
	flag.Parse()
	if flag.NArg() > 0 || *rounds < 1 || *toolDir == "" || *parent == "" {
		return errors.New("-tools and -dir are required, -rounds must be 1 or more, and there are no arguments; see -help")
	}
	for _, dir := range []*string{toolDir, parent} {
		var err error
		if *dir, err = filepath.Abs(*dir); err != nil {
			return err
		}
	}
	chosen, err := pick(workloads, *workloadList, func(w workload) string { return w.name })
	if err != nil {
		return err
	}
	systems, err := pick(tools(*toolDir).systems(), akmName+","+*peerList, func(s system) string { return s.name })
	if err != nil {
		return err
	}

	notes := []string{"Machine: " + machine()}
	var names []string
	systems = slices.DeleteFunc(systems, func(sys system) bool {
		for _, path := range sys.needs {
			if _, err := os.Stat(path); err != nil {
				notes = append(notes, sys.name+": skipped, since it is not installed; see `make peers`")
				return true
			}
		}
		names, notes = append(names, sys.name), append(notes, sys.name+": "+sys.version())
		return false
	})

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	began := time.Now()
	rows, err := measureAll(ctx, *parent, chosen, systems, *rounds)
	writeTable(os.Stdout, names, rows)
	notes = append(notes, fmt.Sprintf("Median (lowest–highest) of %d rounds, which took %s. A figure with no range was measured once", *rounds, time.Since(began).Round(time.Second)))
	fmt.Printf("\n- %s.\n", strings.Join(notes, ".\n- "))
	return err
}

// pick returns, in their own order, those of all that a list with commas names.
func pick[T any](all []T, list string, name func(T) string) (picked []T, err error) {
	wanted := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' })
	var known []string
	for _, one := range all {
		if known = append(known, strings.ToLower(name(one))); slices.Contains(wanted, known[len(known)-1]) {
			picked = append(picked, one)
		}
	}
	for _, word := range wanted {
		if !slices.Contains(known, word) {
			return nil, fmt.Errorf("%q is not one of %s", word, strings.Join(known, ", "))
		}
	}
	return picked, nil
}

// measureAll interleaves the systems, so that a slow spell of the machine falls
// on all of them. A measurement that fails leaves a gap, and the others go on.
func measureAll(ctx context.Context, parent string, chosen []workload, systems []system, rounds int) (rows []measured, failures error) {
	first := map[string]int{}
	for _, w := range chosen {
		first[w.name] = len(rows)
		for _, r := range w.rows {
			rows = append(rows, measured{r, samples{}})
		}
	}
	for round := range rounds {
		for _, w := range chosen {
			for i := range systems {
				sys := systems[(i+round)%len(systems)]
				if (w.once || sys.once) && round > 0 || !w.takes(sys) {
					continue
				}
				began := time.Now()
				values, err := measureOnce(ctx, parent, w, sys)
				if ctx.Err() != nil {
					return rows, errors.New("interrupted")
				}
				if err != nil {
					log.Printf("round %d, %s, %s: %v", round+1, w.name, sys.name, err)
					failures = errors.Join(failures, fmt.Errorf("%s failed in round %d of %s", sys.name, round+1, w.name))
					continue
				}
				log.Printf("round %d, %s, %s: %.5g in %.1f s", round+1, w.name, sys.name, values, time.Since(began).Seconds())
				for j, value := range values {
					s := rows[first[w.name]+j].samples
					s[sys.name] = append(s[sys.name], value)
				}
			}
		}
	}
	return rows, failures
}

func (w workload) takes(sys system) bool {
	switch sys.name {
	case akmName:
		return true
	case floorName:
		return w.floor
	}
	return w.peers
}

func measureOnce(ctx context.Context, parent string, w workload, sys system) (values []float64, err error) {
	s, err := site.New(parent)
	if err != nil {
		return nil, err
	}
	limit := patience
	if w.peers {
		limit = peerPatience
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	spare := context.AfterFunc(ctx, s.Kill)
	// What the last system left unwritten must not slow this one's syncs.
	if dir, err := os.Open(s.Dir); err == nil {
		_, _ = unix.Syncfs(int(dir.Fd())), dir.Close()
	}
	values, err = w.measure(sys, s)
	spare()
	if err != nil {
		err = fmt.Errorf("%w\n%s", err, s.Log())
	}
	return values, errors.Join(err, s.Close())
}
