// Package render writes any JSON document in the command line's output
// formats. Of ours it imports only jsondoc.
package render
