package clustertest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificates makes a new authority, and returns a directory with its ca.pem,
// with server.pem for 127.0.0.1 and akm.pem for the client "CN=akm", and with
// their keys in server.key and akm.key.
func Certificates(tb testing.TB) string {
	tb.Helper()
	dir := tb.TempDir()
	write := func(name, kind string, der []byte, err error) {
		must(tb, err)
		must(tb, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	}
	ca := &x509.Certificate{Subject: pkix.Name{CommonName: "ca"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	var caKey ed25519.PrivateKey
	for _, cert := range []*x509.Certificate{
		ca,
		{Subject: pkix.Name{CommonName: "server"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}},
		{Subject: pkix.Name{CommonName: "akm"}},
	} {
		public, key, err := ed25519.GenerateKey(nil)
		must(tb, err)
		if cert == ca {
			caKey = key
		}
		cert.NotBefore, cert.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, cert, ca, public, caKey)
		write(cert.Subject.CommonName+".pem", "CERTIFICATE", der, err)
		der, err = x509.MarshalPKCS8PrivateKey(key)
		write(cert.Subject.CommonName+".key", "PRIVATE KEY", der, err)
	}
	return dir
}
