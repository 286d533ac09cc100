// Package modelmap turns a model alias into the exact model for one engine,
// from the config's modelAliases, the user's models.json and the built-in map.
// Of ours it imports assets, config, ir and the leaves.
package modelmap
