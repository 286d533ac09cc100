// Command akm runs durable workflows of coding-agent, LLM and shell steps.
package main

import (
	"log"
	"os"

	"akm/cmd/akm/internal/cli"
	"akm/engine"
	"akm/internal/reaper"
)

func main() {
	if os.Getpid() == 1 {
		status, err := reaper.Supervise()
		if err != nil {
			log.Fatal(err)
		}
		os.Exit(status)
	}
	engine.Reexec()
	os.Exit(cli.Main(os.Args[1:]))
}
