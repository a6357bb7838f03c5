// Package e2e tests the tideway binary as real processes on loopback: as a cluster on Postgres and Redis, and embedded.
// The tests need Linux, bash and flock.
//
// The harness_*_test.go files hold what the tests share. Start with site, in harness_site_test.go.
package e2e
