package health

import (
	"os"
	"testing"

	"akm/journal"
	"akm/resolver/config"
)

func TestALargeStoreWithNoRetentionIsAWarning(t *testing.T) {
	for _, c := range []struct {
		config string
		bytes  uint64
		want   Status
	}{
		{`{}`, 1e9, Pass},
		{`{}`, 1e9 + 1, Warn},
		{`{"journal": {"retention": "90d"}}`, 5e9, Pass},
		{`{"journal": {"retention": 90}}`, 5e9, Unknown},
	} {
		dirs := config.Dirs{Config: t.TempDir()}
		if err := os.WriteFile(dirs.ConfigFile(), []byte(c.config), 0o600); err != nil {
			t.Fatal(err)
		}
		found := storeSurvey{store: journal.Info{Bytes: c.bytes}}
		if got := found.checkRetention(dirs); got.Status != c.want {
			t.Errorf("%s with %d bytes gives %+v", c.config, c.bytes, got)
		}
	}
}
