package web

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// A browser sends a host's cookies to every port of that host, so a cookie for "/"
// would reach each local server that the user visits. The cookie is therefore set
// for a root path that cannot be guessed, and a browser sees the pages under that
// root. A client that sends the token itself needs no root.
const rootPrefix = "/s/"

type rootKey struct{}

// withoutRoot returns a request for the route below the root, if r has one. Any
// root will do, so that a link from before the token changed leads to its page.
func withoutRoot(r *http.Request, root string) *http.Request {
	rest, found := strings.CutPrefix(r.URL.EscapedPath(), rootPrefix)
	if !found {
		return r
	}
	_, route, _ := strings.Cut(rest, "/")
	r = r.Clone(context.WithValue(r.Context(), rootKey{}, root))
	r.URL.RawPath = "/" + route
	r.URL.Path, _ = url.PathUnescape(r.URL.RawPath) // EscapedPath is always valid.
	return r
}

// rootOf is what the links in the answer to r begin with. It may be empty.
func rootOf(r *http.Request) string {
	root, _ := r.Context().Value(rootKey{}).(string)
	return root
}

// rootLinks puts a page's links under r's root. Only the templates' own attributes
// match, since a quotation mark in any other text has been escaped.
func rootLinks(r *http.Request, html string) string {
	root := rootOf(r) + "/"
	return strings.NewReplacer(`href="/`, `href="`+root, `src="/`, `src="`+root, `action="/`, `action="`+root).Replace(html)
}
