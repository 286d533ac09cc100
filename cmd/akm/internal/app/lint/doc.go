// Package lint reports every fault of every asset, without running or changing
// any. It imports assets, its sub-packages, resolver and the leaves.
package lint
