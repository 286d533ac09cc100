// Package config finds akm's directories, and reads, checks and edits
// config.json. Of ours it imports only ir and the leaves under internal.
package config
