package execute

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"akm/engine/internal/proctree"
	"akm/ir"
)

const (
	scratchPrefix = "akm-scratch-"
	// maxIdleContexts bounds the context files kept for units still to come.
	maxIdleContexts = 32
	// maxSharedParams bounds the params that are compared to share a context file.
	maxSharedParams = 4 << 10
)

// scratch is an Executor's private directory. It holds a folder for each attempt
// that needs one, output files and context files. It is locked for as long as its owner lives.
type scratch struct {
	mu       sync.Mutex
	path     string
	lock     *os.File
	contexts map[contextKey]*contextFile
	idle     []*contextFile
	written  int
	tidying  sync.WaitGroup
}

// contextKey names a step, or for a step without inputs its short params, so
// that a chain of such steps shares one file.
type contextKey struct {
	run, step, params string
	loop              int
}

// contextFile is what AKM_CONTEXT_FILE names.
type contextFile struct {
	key   contextKey
	path  string
	users int
	// writing makes a step's other units wait for the one that writes the file.
	writing sync.Mutex
}

func (s *scratch) root() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock == nil {
		if err := s.create(); err != nil {
			return "", fmt.Errorf("creating a scratch directory: %w", err)
		}
	}
	return s.path, nil
}

// create also clears up after executors that died with no attempt in hand, for
// which nobody calls KillLeftovers.
func (s *scratch) create() error {
	for {
		path, err := os.MkdirTemp(tempDir(), scratchPrefix)
		if err != nil {
			return err
		}
		lock, err := lockDir(path)
		if err == nil {
			if _, err = os.Stat(path); err == nil {
				s.path, s.lock, s.contexts, s.idle = path, lock, map[contextKey]*contextFile{}, nil
				s.tidying.Go(func() { removeLostScratch(scratchRoots(), nil) })
				return nil
			}
			_ = lock.Close()
		}
		// Either error means that another process took it for a dead executor's.
		if !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(err, os.Remove(path))
		}
	}
}

// tempDir is absolute, since attempts run in other directories.
func tempDir() string {
	if dir, err := filepath.Abs(os.TempDir()); err == nil {
		return dir
	}
	return os.TempDir()
}

func lockDir(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func (s *scratch) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tidying.Wait()
	if s.lock != nil {
		removeAll(s.path)
		_ = s.lock.Close()
		s.lock = nil
	}
}

// acquire returns the job's context file, which stays until it is released.
func (s *scratch) acquire(job *Job) *contextFile {
	key := contextKey{run: job.RunID, step: job.StepID, loop: job.Loop}
	if job.Inputs == nil && job.TaskInputs == nil && len(job.Params) <= maxSharedParams {
		key = contextKey{params: string(job.Params)}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	file := s.contexts[key]
	if file == nil {
		s.written++
		file = &contextFile{key: key, path: filepath.Join(s.path, "context-"+strconv.Itoa(s.written)+".json")}
		s.contexts[key] = file
	}
	file.users++
	s.idle = slices.DeleteFunc(s.idle, func(f *contextFile) bool { return f == file })
	return file
}

func (s *scratch) release(file *contextFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if file.users--; file.users > 0 {
		return
	}
	if s.idle = append(s.idle, file); len(s.idle) > maxIdleContexts {
		delete(s.contexts, s.idle[0].key)
		removeAll(s.idle[0].path)
		s.idle = slices.Delete(s.idle, 0, 1)
	}
}

// write writes the file unless it is there. A step may have moved or changed it.
func (f *contextFile) write(job *Job) error {
	parts := [][]byte{[]byte(`{"inputs":`), objectOrEmpty(job.Inputs), []byte(`,"params":`), objectOrEmpty(job.Params)}
	if job.TaskInputs != nil {
		parts = append(parts, []byte(`,"taskInputs":`), job.TaskInputs)
	}
	parts = append(parts, []byte("}"))
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	if info, err := os.Lstat(f.path); err == nil {
		if info.Size() == int64(size) && info.Mode() == readOnly {
			return nil
		}
		removeAll(f.path)
	}
	return writeFile(f.path, slices.Concat(parts...), readOnly)
}

func objectOrEmpty(value ir.JSON) ir.JSON {
	if len(value) == 0 {
		return ir.JSON("{}")
	}
	return value
}

const readOnly fs.FileMode = 0o400

func writeFile(path string, data []byte, mode fs.FileMode) error {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, data, mode)
	}
	if err != nil {
		return fmt.Errorf("writing a scratch file: %w", err)
	}
	return nil
}

// writePrivate writes a file in the attempt's scratch directory and returns its path.
func (a *attempt) writePrivate(name string, data []byte) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("the file name %q leads outside the scratch directory", name)
	}
	a.hasPrivate = true
	path := filepath.Join(a.private, name)
	return path, writeFile(path, data, 0o600)
}

// removeAll leaves what it cannot remove to the system's cleaning of temporary
// files: that is no reason to fail an attempt.
func removeAll(path string) { _ = os.RemoveAll(path) }

// scratchRoots lists the scratch directories of this user's executors.
func scratchRoots() []string {
	entries, _ := os.ReadDir(tempDir())
	var roots []string
	for _, entry := range entries {
		if path := filepath.Join(tempDir(), entry.Name()); strings.HasPrefix(entry.Name(), scratchPrefix) && ownDir(path) {
			roots = append(roots, path)
		}
	}
	return roots
}

func ownDir(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.IsDir() && int(stat.Uid) == os.Geteuid()
}

// removeLostScratch removes these attempts' folders, and the whole directory of
// a dead executor unless it has folders of attempts that are still to be killed.
func removeLostScratch(roots, tokens []string) {
	for _, root := range roots {
		for _, token := range tokens {
			private := filepath.Join(root, proctree.ID(token))
			removeAll(private)
			removeExportFiles(private)
		}
		lock, err := lockDir(root)
		if err != nil {
			continue
		}
		if entries, _ := os.ReadDir(root); !slices.ContainsFunc(entries, fs.DirEntry.IsDir) {
			removeAll(root)
		}
		_ = lock.Close()
	}
}
