package timetable

import (
	"os"
	"time"
)

// tick is the coarsest unit in which a file system keeps times.
const tick = 2 * time.Second

// stamp is how a file stood just before it was read.
type stamp struct {
	path string
	// info is nil if there was no file.
	info os.FileInfo
	// settled is false if a further edit could leave the file's time as it is.
	settled bool
}

func stampOf(path string) stamp {
	info, _ := os.Stat(path) // Reading the file reports the cause.
	return stamp{path, info, info == nil || time.Since(info.ModTime()).Abs() > tick}
}

// holds reports whether the file is known to be as it was.
func (s stamp) holds() bool {
	now, _ := os.Stat(s.path)
	if now == nil || s.info == nil {
		return s.settled && now == nil && s.info == nil
	}
	return s.settled && os.SameFile(now, s.info) && now.ModTime().Equal(s.info.ModTime()) && now.Size() == s.info.Size() && now.Mode() == s.info.Mode()
}
