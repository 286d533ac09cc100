package proctree

import (
	"os"
	"strings"
	"testing"
)

func TestAProgramThatEchoesALargeInputAndDoesNotWaitLosesNothing(t *testing.T) {
	var stdout, stderr strings.Builder
	input := strings.Repeat("x", 900_000)
	exit, err := New("echoes").Run(t.Context(), Command{
		Argv: strings.Fields("dd bs=900000 count=1 iflag=fullblock oflag=nonblock"), Env: []string{"PATH=" + os.Getenv("PATH")},
		Stdin: input, Stdout: &stdout, Stderr: &stderr,
	})
	if err != nil || exit.Code != 0 || stdout.String() != input {
		t.Errorf("%d bytes came back, with %v, %v and %s", stdout.Len(), exit, err, &stderr)
	}
}
