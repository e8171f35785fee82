package s3

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/remote"
)

const (
	// settingsLifetime is how soon a process that goes on for long sees new keys in the files.
	settingsLifetime   = 5 * time.Minute
	credentialsTimeout = time.Minute
)

// A client is a server, as the environment and AWS's files describe it.
type client struct {
	*minio.Core
	anonymous bool
}

var latest struct {
	sync.Mutex
	client      client
	environment []string
	made        time.Time
}

// currentClient does no I/O but on local files.
func currentClient() (client, error) {
	environment := slices.DeleteFunc(os.Environ(), func(entry string) bool { return !strings.HasPrefix(entry, "AWS_") })
	latest.Lock()
	defer latest.Unlock()
	if time.Since(latest.made) > settingsLifetime || !slices.Equal(environment, latest.environment) {
		c, err := newClient()
		if err != nil {
			return c, errs.Usage(err)
		}
		latest.client, latest.environment, latest.made = c, environment, time.Now()
	}
	return latest.client, nil
}

func newClient() (c client, err error) {
	profile, err := readProfile()
	if err != nil {
		return c, err
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"], "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return c, errors.New("AWS_ENDPOINT_URL must be like https://host or http://host:9000")
	}
	roots, err := readRoots(cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile["ca_bundle"]))
	if err != nil {
		return c, err
	}
	provider, err := chooseProvider(profile)
	if err != nil {
		return c, err
	}
	options := &minio.Options{
		Secure: endpoint.Scheme == "https", Transport: remote.NewTransport(roots), MaxRetries: 1, // package remote retries
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"]),
		Creds:  credentials.NewStatic("", "", "", credentials.SignatureAnonymous),
	}
	if c.anonymous = provider == nil; !c.anonymous {
		options.Creds = credentials.New(timely{provider})
	}
	c.Core, err = minio.NewCore(endpoint.Host, options)
	return c, err
}

// readProfile returns the settings of AWS_PROFILE, or of the default one if there is any.
func readProfile() (map[string]string, error) {
	name, profile, found := cmp.Or(os.Getenv("AWS_PROFILE"), "default"), map[string]string{}, false
	home, _ := os.UserHomeDir() // a service may have none
	for _, file := range []struct{ variable, base string }{{"AWS_CONFIG_FILE", "config"}, {"AWS_SHARED_CREDENTIALS_FILE", "credentials"}} {
		path := os.Getenv(file.variable)
		if path == "" && home == "" {
			continue
		}
		path = cmp.Or(path, filepath.Join(home, ".aws", file.base))
		settings, err := ini.LoadSources(ini.LoadOptions{Loose: true, AllowNestedValues: true}, path)
		if _, unreadable := errors.AsType[*os.PathError](err); unreadable {
			return nil, err
		} else if err != nil { // which would quote a line, and that may be a key
			return nil, fmt.Errorf("%s is not in the form of AWS's settings; 'aws configure' writes it", path)
		}
		for _, title := range []string{name, "profile " + name} {
			if section, err := settings.GetSection(title); err == nil {
				found = true
				maps.Copy(profile, section.KeysHash())
			}
		}
	}
	if !found && name != "default" {
		return nil, fmt.Errorf("AWS_PROFILE is %q, and AWS's config and credentials files have no such profile", name)
	}
	return profile, nil
}

func readRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	roots := x509.NewCertPool()
	if certificates, err := os.ReadFile(path); err != nil || !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("AWS_CA_BUNDLE is %s, from which no certificate can be read", path)
	}
	return roots, nil
}

// chooseProvider returns nil for no credentials. It takes the first source that is set up, and
// does not try one after another: a broken one must not lead to another identity, and the
// instance's metadata service, which nothing announces, is called only when it is asked for.
func chooseProvider(profile map[string]string) (credentials.Provider, error) {
	anySet := func(get func(string) string, keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return get(key) != "" })
	}
	direct := &http.Client{Transport: new(http.Transport), Timeout: 5 * time.Second} // a proxy has no such service
	switch id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"); {
	case id != "" && secret != "":
		return new(credentials.EnvAWS), nil
	case id != "" || secret != "":
		return nil, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	case profile["role_arn"] != "":
		return nil, errors.New(`a profile's role_arn is not supported; take the role first, with: eval "$(aws configure export-credentials --format env)"`)
	case anySet(func(key string) string { return profile[key] }, "aws_access_key_id", "credential_process", "sso_role_name"):
		return new(credentials.FileAWSCredentials), nil
	case anySet(os.Getenv, "AWS_WEB_IDENTITY_TOKEN_FILE"):
		return new(credentials.IAM), nil
	case anySet(os.Getenv, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"):
		return &credentials.IAM{Client: direct}, nil
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "false"):
		return &credentials.IAM{Client: direct, Endpoint: strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")}, nil
	}
	return nil, nil
}

var errNoCredentials = errors.New("cannot get AWS credentials")

// timely bounds the wait for a provider, which may run a program of the user's.
type timely struct{ credentials.Provider }

func (t timely) RetrieveWithCredContext(with *credentials.CredContext) (credentials.Value, error) {
	ctx, cancel := context.WithTimeout(context.Background(), credentialsTimeout)
	defer cancel()
	value, err := errs.Await(ctx, func() (credentials.Value, error) { return t.Provider.RetrieveWithCredContext(with) })
	if err != nil {
		return value, fmt.Errorf("%w: %s", errNoCredentials, err.Error())
	}
	return value, nil
}
