// Package e2e tests the truce binary on the real engine, provider code and Swarm, and asserts on the
// live systems. It needs the sandbox: run make test, or load .sandbox/env first.
package e2e
