package archive

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/pawl/pawl/services/internal/secrets"
)

const bucketScheme = "s3://"

// A bucket is a backend on an S3 server. Its prefix is empty, or ends with a slash.
type bucket struct {
	client       *minio.Client
	name, prefix string
}

// openBucket takes the server and the login from the cluster's secrets alone. A
// service's own role would let one cluster's manifest reach another's bucket.
func openBucket(store secrets.Store, path string) (backend, error) {
	var readErr error
	value := func(name string) string {
		text, err := store.Value(name)
		readErr = errors.Join(readErr, err)
		return text
	}
	id, key, token := value("AWS_ACCESS_KEY_ID"), value("AWS_SECRET_ACCESS_KEY"), value("AWS_SESSION_TOKEN")
	region := cmp.Or(value("AWS_REGION"), value("AWS_DEFAULT_REGION"))
	endpoint := cmp.Or(value("AWS_ENDPOINT_URL_S3"), value("AWS_ENDPOINT_URL"))
	switch {
	case readErr != nil:
		return nil, readErr
	case id == "" || key == "":
		return nil, permanentFault("set "+store.Where("AWS_ACCESS_KEY_ID")+" and "+store.Where("AWS_SECRET_ACCESS_KEY"), "there is no login to S3")
	case endpoint == "" && region == "":
		return nil, permanentFault("set "+store.Where("AWS_ENDPOINT_URL")+", or for Amazon "+store.Where("AWS_REGION"), "no S3 server is named")
	}
	// For Amazon, the client finds the region's own address.
	server, err := url.Parse(cmp.Or(endpoint, "https://s3.amazonaws.com"))
	if err != nil || !isServerURL(server) {
		return nil, permanentFault("spell it like https://s3.example.com, with no bucket or login", "AWS_ENDPOINT_URL is not a server's URL")
	}
	client, err := minio.New(server.Host, &minio.Options{
		Creds: credentials.NewStaticV4(id, key, token), Secure: server.Scheme == "https", Region: region, MaxRetries: 5,
	})
	name, prefix, _ := strings.Cut(strings.TrimSuffix(path, "/")+"/", "/")
	return bucket{client, name, prefix}, err
}

// isServerURL reports whether u is an HTTP or HTTPS URL with a host, and no login or path.
func isServerURL(u *url.URL) bool {
	isHTTP := u.Scheme == "https" || u.Scheme == "http"
	hostOnly := u.Host != "" && u.User == nil && strings.Trim(u.Path, "/") == ""
	return isHTTP && hostOnly
}

func (b bucket) put(ctx context.Context, name string, file io.Reader, size int64) error {
	// Every server checks Content-MD5, and buckets with object lock insist on it.
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, file, size, minio.PutObjectOptions{SendContentMd5: true})
	return err
}

func (b bucket) create(ctx context.Context, name string, data []byte) error {
	options := minio.PutObjectOptions{SendContentMd5: true, DisableMultipart: true}
	options.SetMatchETagExcept("*")
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, bytes.NewReader(data), int64(len(data)), options)
	if answer, _ := errors.AsType[minio.ErrorResponse](err); answer.StatusCode == http.StatusPreconditionFailed || answer.Code == "ConditionalRequestConflict" {
		return fs.ErrExist
	}
	return err
}

func (b bucket) get(ctx context.Context, name string) (io.ReadCloser, error) {
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	return body, err
}

func (b bucket) list(ctx context.Context, prefix string) (names []string, err error) {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix}) {
		if object.Err != nil {
			return nil, object.Err
		}
		names = append(names, strings.TrimPrefix(object.Key, b.prefix))
	}
	return names, nil
}

func (b bucket) remove(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{})
}

func (b bucket) locate(name string) string { return bucketScheme + b.name + "/" + b.prefix + name }

// isTransient reports whether the server was unreachable, closed the connection or asked for a retry.
func isTransient(err error) bool {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	unreachable := errors.As(err, new(*url.Error)) && !errors.As(err, new(*tls.CertificateVerificationError))
	disconnected := errors.As(err, new(*net.OpError)) || errors.Is(err, io.ErrUnexpectedEOF)
	retryable := slices.Contains([]int{
		http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
	}, answer.StatusCode)
	return unreachable || disconnected || retryable
}
