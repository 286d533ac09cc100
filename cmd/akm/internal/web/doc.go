// Package web is the page that `akm serve` serves, and the guard before it.
// Pages are rendered here from the engine's reports, and an open page is sent
// its new rendering whenever that differs. States come from view and wording,
// and actions from app.Serving.
package web
