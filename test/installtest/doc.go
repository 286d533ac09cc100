// Package installtest installs akm as a user would, from the last commit. Its
// tests need the build tag "install", which `make install-test` sets.
package installtest
