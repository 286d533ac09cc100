package lowering

import (
	"fmt"
	"slices"
	"strconv"

	"akm/internal/lazy"
	"akm/ir"
)

// latestOpenCode is the newest major version whose interface is known.
const latestOpenCode = 2

// Version 1 prints "1.19.5", and version 2 "opencode v2.2.5".
var openCodeVersion = lazy.Regexp(`(?m)^(opencode v)?(\d+)\.\d+\.\d+`)

// VersionArgv returns the command whose output is Place.Version, or nil if the
// engine's requests are the same for every version of its program.
func VersionArgv(e ir.Engine) []string {
	if registry[e.Platform].program != "opencode" {
		return nil
	}
	return slices.Concat([]string{Program(e)}, e.Args, []string{"--version"})
}

// CheckVersion returns an error if the output of VersionArgv names a version that
// is newer than any known.
func CheckVersion(printed string) error {
	if major := openCodeMajor(printed); major > latestOpenCode {
		return fmt.Errorf("its program is OpenCode %d, and akm knows versions 1 and %d; install one of those, or upgrade akm", major, latestOpenCode)
	}
	return nil
}

// openCodeMajor goes by the form of the line for a development build, whose number is 0.
func openCodeMajor(printed string) int {
	m := openCodeVersion().FindStringSubmatch(plainText([]byte(printed)))
	if m == nil {
		return 1
	}
	major, _ := strconv.Atoi(m[2])
	if m[1] != "" {
		return max(major, 2)
	}
	return max(major, 1)
}

func (d *draft) isOpenCode2() bool { return openCodeMajor(d.place.Version) >= 2 }

// VersionNotices returns the notices that place.Version adds to those of a request
// that was lowered without it.
func VersionNotices(req ir.Request, place Place) []ir.Notice {
	if place.Version == "" {
		return nil
	}
	// An error comes again when the request is lowered to be sent.
	_, notices, _ := Lower(req, place)
	place.Version = ""
	_, known, _ := Lower(req, place)
	return slices.DeleteFunc(notices, func(n ir.Notice) bool { return slices.Contains(known, n) })
}
