// Package e2e tests the tideway binary as real processes on loopback: as a cluster on Postgres and Redis, and
// embedded. The tests need Linux, bash and flock.
package e2e
