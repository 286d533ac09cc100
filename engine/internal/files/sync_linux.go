package files

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func syncFileSystem(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(dir.Fd())), dir.Close())
}
