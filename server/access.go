package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// access is what both listeners ask of a client. The zero value asks nothing.
type access struct {
	tokenSum *[sha256.Size]byte
	tls      *tls.Config
}

// admits reports whether the value of an Authorization header is good enough.
func (a access) admits(authorization string) bool {
	if a.tokenSum == nil {
		return true
	}
	scheme, token, _ := strings.Cut(authorization, " ")
	sum := sha256.Sum256([]byte(token)) // so that not even the length shows in the time taken
	return subtle.ConstantTimeCompare(sum[:], a.tokenSum[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

func exposed(address net.Addr) bool {
	return address != nil && !address.(*net.TCPAddr).IP.IsLoopback()
}

// openAccess reads the credentials, after making those that an exposed listener lacks. It notes their files in e.
func (p *process) openAccess(e *Endpoints) (a access, err error) {
	e.TokenFile, e.CertFile = p.TokenFile, p.CertFile
	keyFile := p.KeyFile
	if exposed(e.GRPC) || exposed(e.HTTP) {
		if e.TokenFile == "" {
			e.TokenFile = filepath.Join(p.dir.Path, "token")
			err = ifMissing(e.TokenFile, func() error { return p.writeSecret(e.TokenFile, []byte(rand.Text()+"\n")) })
		}
		if e.CertFile == "" && err == nil {
			e.CertFile, keyFile = filepath.Join(p.dir.Path, "cert.pem"), filepath.Join(p.dir.Path, "key.pem")
			err = ifMissing(e.CertFile, func() error { return p.writeCertificate(e.CertFile, keyFile) })
		}
	}
	if e.TokenFile != "" && err == nil {
		a.tokenSum, err = readToken(e.TokenFile)
	}
	if e.CertFile != "" && err == nil {
		a.tls = &tls.Config{Certificates: make([]tls.Certificate, 1)}
		if a.tls.Certificates[0], err = tls.LoadX509KeyPair(e.CertFile, keyFile); err != nil {
			return a, fmt.Errorf("%s and %s: %w", e.CertFile, keyFile, err)
		}
		if slices.Contains(a.tls.Certificates[0].Leaf.DNSNames, pb.CertificateName) {
			e.Authority = pb.CertificateName
		}
	}
	return a, err
}

func ifMissing(path string, create func() error) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return create()
}

func readToken(path string) (*[sha256.Size]byte, error) {
	const shortest = 16
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	token := strings.TrimSpace(string(content))
	if len(token) < shortest || !visibleASCII(token) {
		return nil, fmt.Errorf("%s must hold a token of at least %d ASCII characters without spaces", path, shortest)
	}
	return new(sha256.Sum256([]byte(token))), nil
}

func visibleASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// writeSecret makes a file that is whole, and was never open to other users.
func (p *process) writeSecret(path string, content []byte) error {
	file, err := os.CreateTemp(p.dir.Scratch, "secret")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// writeCertificate signs its own certificate. That is no authority, so trusting it trusts nothing else.
func (p *process) writeCertificate(certFile, keyFile string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: pb.CertificateName},
		DNSNames:    []string{pb.CertificateName, "localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore:   time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(10, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := p.writeSecret(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey})); err != nil {
		return err
	}
	return p.writeSecret(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
}
