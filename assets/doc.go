// Package assets finds files in bundles and reads them into typed sources with
// positions. Bundles are read in place and never written. It imports ir,
// schemas and the leaves, and knows nothing of config.
//
// Asset is promised, as a value to pass on. The other names are exported
// for akm's own packages, and can change.
package assets
