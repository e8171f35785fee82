package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/minio/minio-go/v7"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/remote"
)

var errUploadGone = errors.New("its upload was cancelled, as by another export to the same place")

// explain gives an error of the library its next step, and the marks of a [remote.Fetch].
// permission is what the request needs.
func (c client) explain(err error, bucket, permission string) error {
	refusal, answered := errors.AsType[minio.ErrorResponse](err)
	switch code := refusal.Code; {
	case err == nil, errors.Is(err, errNoCredentials):
		return err
	case !answered:
		return remote.Transient(err)
	case code == minio.NoSuchBucket:
		return fmt.Errorf("%s has no bucket %s; check its name, and AWS_ENDPOINT_URL", c.EndpointURL().Host, bucket)
	case code == minio.NoSuchKey:
		return errs.Mark(fs.ErrNotExist, errors.New("there is no such object"))
	case code == minio.NoSuchUpload:
		return errUploadGone
	case refusal.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return remote.ErrNoSuchRange
	case code == minio.AuthorizationHeaderMalformed, code == minio.InvalidRegion, code == "IllegalLocationConstraintException", refusal.StatusCode/100 == 3:
		return fmt.Errorf("bucket %s is in another region; set AWS_REGION to %s", bucket, cmp.Or(refusal.Region, "its own"))
	case code == "InvalidAccessKeyId", code == "SignatureDoesNotMatch", code == "InvalidToken", code == "InvalidTokenId", code == "ExpiredToken":
		return fmt.Errorf("%s does not accept the credentials (%s); check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or AWS_PROFILE", c.EndpointURL().Host, code)
	case code == minio.AccessDenied && c.anonymous:
		return errors.New("access is denied, and no credentials are set; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or for the role of an EC2 instance AWS_EC2_METADATA_DISABLED=false")
	case code == minio.AccessDenied:
		return fmt.Errorf("access is denied; the credentials need %s on bucket %s", permission, bucket)
	}
	err = fmt.Errorf("the server answers %s: %.200q", refusal.Code, refusal.Message)
	if remote.IsBusy(refusal.StatusCode) || refusal.Code == "RequestTimeout" || refusal.Code == minio.InternalError || refusal.Code == "SlowDown" {
		return errs.Retry(err, 0)
	}
	return err
}
