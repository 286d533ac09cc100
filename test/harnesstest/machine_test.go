package harnesstest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// program is a harness, and what it is expected to send.
type program struct {
	// binary is empty for a stand-in, which connect writes.
	platform, binary string
	// folder is set for a second version of a program, which is installed apart.
	folder string
	// model is what akm is given, and wireModel what the provider is asked for.
	model, wireModel string
	// connect points the harness at the mock, and away from all else.
	connect func(s *e2e.Sandbox, url string)
	// readTools are what Read and Grep become, and fixedTools cannot be removed.
	readTools, fixedTools []string
	// shell is its shell tool, whose arguments are shellArguments with a command.
	shell, shellArguments string
	// read is its tool for reading, if it has one, and readArguments takes a path.
	read, readArguments string
	// patterns tells whether it can limit the shell to some commands.
	patterns bool
	// effort is a part of the request's body when the effort is high.
	effort string
	// schemaTool receives structured output, if a tool does.
	schemaTool string
	// agentFile and agentText define a native agent "scout" around a prompt.
	agentFile, agentText string
}

// machine is a fresh home in which one harness talks to a mock.
type machine struct {
	*e2e.Sandbox
	program
	mock *mockmodel.Server
}

func newMachine(t *testing.T, p program, handler mockmodel.Handler) machine {
	t.Helper()
	m := machine{Sandbox: e2e.New(t), program: p, mock: mockmodel.Start(t, handler)}
	for name, folder := range map[string]string{"node": "", p.binary: p.folder} {
		if p.binary == "" {
			break
		}
		installed := filepath.Join(os.Getenv("AKM_HARNESSES"), folder, "node_modules", ".bin", name)
		if _, err := os.Stat(installed); err != nil {
			t.Fatalf("run this through `make harnesses`: %v", err)
		}
		if err := os.Symlink(installed, filepath.Join(m.Bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	p.connect(m.Sandbox, m.mock.URL)
	return m
}

func (p program) name() string { return strings.TrimSuffix(p.platform+"@"+p.folder, "@") }
