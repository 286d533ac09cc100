// Package ir defines what is frozen: the Request that one unit of work sends,
// and the Plan that arranges requests in a graph. Everything after the freeze
// knows only these types. It imports no other package of ours but the leaves.
//
// Plan and its Params are promised, as values to pass on, and so is JSON. The other
// names are exported for akm's own packages, and can change.
package ir

// Version is the format of plans and requests.
const Version = 1
