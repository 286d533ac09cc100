package journal

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"akm/internal/diag"
	"akm/journal/internal/layout"
	"akm/test/clustertest"
)

func streamsOf(j *Journal) jetstream.JetStream { return must(jetstream.New(j.link.Current())) }

// wantRefusal also holds the error to giving a remedy, and to showing no password.
func wantRefusal(t *testing.T, c Cluster, code diag.Code, text string) {
	t.Helper()
	_, err := Open(t.Context(), Options{Dir: t.TempDir(), Cluster: c})
	wantCode(t, err, code, text)
	if refusal, _ := errors.AsType[*diag.Error](err); refusal.Hint == "" || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got %q, with the hint %q", err, refusal.Hint)
	}
}

func TestAnAddressThatLeadsNowhereIsNamed(t *testing.T) {
	address := clustertest.Reserve(t)
	wantRefusal(t, Cluster{URL: "nats://me:hunter2@" + address}, diag.JournalFailed, "cannot use the journal at nats://"+address)
	for _, bad := range []string{"http://" + address, "nats://me:hunter/2@" + address, " ", "nats://" + address + "/akm"} {
		wantRefusal(t, Cluster{URL: address + "," + bad}, diag.JournalMisconfigured, "address 2 in AKM_JOURNAL_URL")
	}
}

func TestAServerThatCannotHoldTheJournalSaysWhy(t *testing.T) {
	const account = "accounts { A { %s users: [{user: me, password: hunter2, %s}] } }\n"
	const jetStream = clustertest.JetStream
	for _, c := range []struct {
		config, user string
		replicas     int
		want         string
	}{
		{"", "", 1, "JetStream is switched off at"},
		{jetStream + fmt.Sprintf(account, "", ""), "me:hunter2@", 1, "switched off for this account"},
		{jetStream + fmt.Sprintf(account, "jetstream: enabled,", ""), "me:hunter3@", 1, "refuses these credentials"},
		{jetStream + fmt.Sprintf(account, "jetstream: enabled,", ""), "", 1, "refuses these credentials"},
		{jetStream + fmt.Sprintf(account, "jetstream: enabled,", `permissions: {publish: "akm.>"}`), "me:hunter2@", 1, "refuses this user"},
		{jetStream + fmt.Sprintf(account, "jetstream: {max_streams: 2},", ""), "me:hunter2@", 1, "streams cannot be created"},
		{jetStream + "max_payload: 64KB", "", 1, "takes messages of 65536 bytes"},
		{jetStream, "", 3, "is not in a cluster"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Parallel()
			n := clustertest.Single(t, c.config)
			wantRefusal(t, Cluster{URL: "nats://" + c.user + n.Client, Replicas: c.replicas}, diag.JournalMisconfigured, c.want)
		})
	}
}

func TestAnOldServerIsRefused(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	hungUp := make(chan bool)
	go func() {
		defer close(hungUp)
		conn := must(listener.Accept())
		defer conn.Close()
		fmt.Fprint(conn, `INFO {"version":"2.9.25","max_payload":1048576,"headers":true}`+"\r\n")
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if lines.Text() == "PING" {
				fmt.Fprint(conn, "PONG\r\n")
			}
		}
	}()
	wantRefusal(t, Cluster{URL: listener.Addr().String()}, diag.Incompatible, "runs nats-server 2.9.25")
	receive(t, hungUp)
}

func TestAStreamThatWasChangedOrDeletedIsRefused(t *testing.T) {
	t.Parallel()
	_, c := single(t)
	j := join(t, c)
	writeRun(t, j, 1)
	change := func(edit func(*jetstream.StreamConfig)) {
		config := layout.ClusterStreams(1)[0]
		edit(&config)
		must(streamsOf(j).UpdateStream(t.Context(), config))
	}
	change(func(s *jetstream.StreamConfig) { s.MaxMsgs = 1000 })
	wantRefusal(t, c, diag.JournalMisconfigured, "max_msgs is 1000, not unlimited")
	change(func(s *jetstream.StreamConfig) { s.Metadata[layout.FormatKey] = "2" })
	wantRefusal(t, c, diag.Incompatible, "has format 2")
	change(func(s *jetstream.StreamConfig) { s.Compression = jetstream.S2Compression })
	wantRefusal(t, Cluster{URL: c.URL}, diag.JournalMisconfigured, "has 1 replica(s), not 3")

	check(t, streamsOf(j).DeleteStream(t.Context(), layout.Queue))
	must(join(t, c).Queued(t.Context()))
	check(t, streamsOf(j).DeleteStream(t.Context(), layout.Blobs))
	wantRefusal(t, c, diag.JournalDamaged, "AKM_BLOBS is missing")
}

func TestBothEndsOfTLSAreChecked(t *testing.T) {
	t.Parallel()
	ours, theirs := clustertest.Certificates(t), clustertest.Certificates(t)
	n := clustertest.Single(t, clustertest.JetStream+
		fmt.Sprintf(`tls { cert_file: "%s/server.pem", key_file: "%[1]s/server.key", ca_file: "%[1]s/ca.pem", verify: true, timeout: 60 }`, ours))
	with := func(ca, client string) Cluster {
		return Cluster{URL: "tls://" + n.Client, Replicas: 1, CA: ca + "/ca.pem", Cert: client + "/akm.pem", Key: client + "/akm.key"}
	}
	writeRun(t, join(t, with(ours, ours)), 1)
	wantRefusal(t, with(theirs, ours), diag.JournalMisconfigured, "is not trusted")
	wantRefusal(t, with(ours, theirs), diag.JournalMisconfigured, "refuses this client's TLS")
	wantRefusal(t, Cluster{URL: n.URL(), Cert: ours + "/akm.pem"}, diag.JournalMisconfigured, "only one of")
	wantRefusal(t, Cluster{URL: n.URL(), CA: ours + "/ca.key"}, diag.JournalMisconfigured, "AKM_JOURNAL_CA: cannot use")
	plain, _ := single(t)
	wantRefusal(t, Cluster{URL: "tls://" + plain.Client}, diag.JournalMisconfigured, "does not offer TLS")
}

func TestACredentialsFileIsChecked(t *testing.T) {
	t.Parallel()
	operator, system, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	id := func(key nkeys.KeyPair) string { return must(key.PublicKey()) }
	claims := jwt.NewAccountClaims(id(account))
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1}
	n := clustertest.Single(t, clustertest.JetStream+fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %[2]s: %s, %s: %s }",
		must(jwt.NewOperatorClaims(id(operator)).Encode(operator)),
		id(system), must(jwt.NewAccountClaims(id(system)).Encode(operator)), id(account), must(claims.Encode(operator))))
	with := func(text string) Cluster {
		path := filepath.Join(t.TempDir(), "akm.creds")
		check(t, os.WriteFile(path, []byte(text), 0o600))
		return Cluster{URL: n.URL(), Replicas: 1, Creds: path}
	}
	userOf := func(account nkeys.KeyPair) string {
		user := must(nkeys.CreateUser())
		return string(must(jwt.FormatUserConfig(must(jwt.NewUserClaims(id(user)).Encode(account)), must(user.Seed()))))
	}
	writeRun(t, join(t, with(userOf(account))), 1)
	join(t, with("\uFEFF"+strings.ReplaceAll(userOf(account), "\n", "\r\n")))
	wantRefusal(t, with(userOf(must(nkeys.CreateAccount()))), diag.JournalMisconfigured, "refuses these credentials")
	wantRefusal(t, with("hunter2\n"), diag.JournalMisconfigured, "refuses these credentials")
}

func TestTheClustersVariablesAreChecked(t *testing.T) {
	t.Setenv("AKM_JOURNAL_URL", "nats://127.0.0.1")
	for _, bad := range []string{"CREDS=missing", "REPLICAS=0", "REPLICAS=three", "SILENCE=60", "SILENCE=2h"} {
		name, value, _ := strings.Cut("AKM_JOURNAL_"+bad, "=")
		t.Setenv(name, value)
		wantCode(t, errOf(ClusterFromEnv()), diag.JournalMisconfigured, name)
		t.Setenv(name, "")
	}
}
