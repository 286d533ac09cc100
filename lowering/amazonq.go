package lowering

import (
	"path/filepath"
	"strings"
)

var amazonQTools = dialect{
	names: map[string][]string{toolRead: {"fs_read"}, toolEdit: {"fs_write"}, toolWrite: {"fs_write"}, toolShell: {"execute_bash"}},
	mcp:   func(server, name string) string { return "@" + server + strings.TrimSuffix("/"+name, "/*") },
}

func lowerAmazonQ(d *draft) (Invocation, error) {
	d.subcommand("chat")
	d.arg("--no-interactive", "--wrap", "never")
	// Colours stay on, because it prints a reply's code in colour and drops the fences.
	d.setenv("NO_COLOR", "")
	d.option("--model", take(&d.rest.Model))
	d.option("--agent", take(&d.rest.Agent))
	if strings.HasPrefix(filepath.Base(d.engine.Bin), "kiro") {
		d.option("--effort", d.takeEffort("low", "medium", "high", "xhigh", "max"))
	}
	if s := d.takeTools(); s != nil {
		// Only an agent file can restrict its tools, and that must be in the project or the home
		// directory.
		d.cannotDeny("cannot remove tools: the allowed ones are trusted, and a call of another that needs approval fails the run")
		if allow, _ := d.translate(s, amazonQTools); s.exact || len(allow) > 0 {
			d.arg("--trust-tools=" + strings.Join(ruleNames(allow), ","))
		}
	}
	return d.run(d.takeGuardedPrompt("/@!"))
}
