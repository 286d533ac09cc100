package timetable

import (
	"os"
	"time"
)

// timeResolution is the coarsest unit in which a file system keeps times.
const timeResolution = 2 * time.Second

// stamp is the state of a file just before it was read.
type stamp struct {
	path string
	// info is nil if there was no file.
	info os.FileInfo
	// reliable is false if a further edit could leave the file's time as it is.
	reliable bool
}

func stampOf(path string) stamp {
	info, _ := os.Stat(path) // Reading the file reports the cause.
	return stamp{path, info, info == nil || time.Since(info.ModTime()).Abs() > timeResolution}
}

// unchanged reports whether the file is known not to have changed.
func (s stamp) unchanged() bool {
	now, _ := os.Stat(s.path)
	if now == nil || s.info == nil {
		return s.reliable && now == nil && s.info == nil
	}
	return s.reliable && os.SameFile(now, s.info) && now.ModTime().Equal(s.info.ModTime()) && now.Size() == s.info.Size() && now.Mode() == s.info.Mode()
}
