package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
)

// EnvMinIO names the minio binary to use.
const EnvMinIO = "TRANCHE_TEST_MINIO"

// What a client of a [MinIO] needs.
const (
	S3Key    = "tranche"
	S3Secret = "only-for-tests"
	S3Region = "eu-test-1"
)

// MinIO is an S3 server in a child process.
type MinIO struct {
	box *sandbox
	// Address is its host and port.
	Address string
}

// StartMinIO starts a server with no buckets, no console and no calls to its makers. Close removes it.
func StartMinIO(ctx context.Context) (*MinIO, error) {
	binary, err := minioBinary()
	if err != nil {
		return nil, err
	}
	port, err := FreePort(ctx)
	if err != nil {
		return nil, err
	}
	box, err := newSandbox("minio")
	if err != nil {
		return nil, err
	}
	m := &MinIO{box, address(port)}
	cmd := box.command(context.WithoutCancel(ctx), nil, binary, "server", "--quiet", "--address", m.Address, box.path("data"))
	cmd.Env = []string{
		"HOME=" + box.dir, "MINIO_ROOT_USER=" + S3Key, "MINIO_ROOT_PASSWORD=" + S3Secret, "MINIO_SITE_REGION=" + S3Region,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_CI_CD=on", // the last takes less memory, and any disk
	}
	if err := box.start(ctx, cmd, func() bool { return m.isReady(ctx) }); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *MinIO) isReady(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.Address+"/minio/health/cluster", nil)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// Env is what has a client use this server.
func (m *MinIO) Env() []string {
	return append(NoAWS(), "AWS_ENDPOINT_URL=http://"+m.Address, "AWS_ACCESS_KEY_ID="+S3Key, "AWS_SECRET_ACCESS_KEY="+S3Secret, "AWS_REGION="+S3Region)
}

// Close ends the server and removes its files.
func (m *MinIO) Close() error { return m.box.close(syscall.SIGKILL) }

// NoAWS returns settings that override all of this user's for AWS. Under them, a client
// fails before it connects to anything.
func NoAWS() (env []string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			env = append(env, name+"=")
		}
	}
	return append(env, "AWS_ENDPOINT_URL=none", "AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
}

// Setenv applies entries like NAME=value to this process, and so to its children.
func Setenv(env []string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // the names are valid
	}
}

func minioBinary() (string, error) {
	if path, found := findProgram(cmp.Or(os.Getenv(EnvMinIO), "minio"), fromConda("minio-server", "minio")); found {
		return path, nil
	}
	return "", fmt.Errorf("there is no S3 server to test with: run scripts/test, which installs conda-forge's minio-server if micromamba is there, or name a minio binary in %s", EnvMinIO)
}
