package testbed

import "github.com/tranche/tranche/internal/testutil/testbed/server"

// No test, and no process that one starts, reaches AWS by accident. Package s3test gives them a server.
func init() { server.Setenv(server.NoAWS()) }
