package s3

import (
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

// No provider is ever called here.
func TestTheInstancesRoleIsTakenOnlyOnRequest(t *testing.T) {
	server.Setenv(server.NoAWS())
	choose := func(disabled string, profile map[string]string) credentials.Provider {
		t.Setenv("AWS_EC2_METADATA_DISABLED", disabled)
		provider, err := chooseProvider(profile)
		require.NoError(t, err)
		return provider
	}
	require.Nil(t, choose("", nil))
	require.Nil(t, choose("true", map[string]string{"region": "eu-west-1"}))
	require.IsType(t, new(credentials.IAM), choose("false", nil))
	require.IsType(t, new(credentials.FileAWSCredentials), choose("false", map[string]string{"aws_access_key_id": "id"}))

	_, err := chooseProvider(map[string]string{"role_arn": "arn", "aws_access_key_id": "id"})
	require.ErrorContains(t, err, "role_arn", "the keys are not the role's")
}
