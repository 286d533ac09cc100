package wording

import "fmt"

// ChangeSize gives the files and the lines of a change.
func ChangeSize(files, added, deleted int) string {
	if files == 0 {
		return "no file changed"
	}
	return fmt.Sprintf("%s changed, +%d -%d", Count(files, "file"), added, deleted)
}
