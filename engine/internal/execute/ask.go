package execute

import (
	"context"
	"errors"
	"slices"

	"akm/ir"
	"akm/lowering"
)

// ask lowers request, whose prompt is assembled, for the program that is installed,
// and sends it. If a setting is refused that can be given another way, it is.
func (a *attempt) ask(ctx context.Context, request ir.Request, from *history, bound variables) error {
	place := lowering.Place{Dir: a.dir, Scratch: a.private, Version: a.version}
	a.result.Notices = append(a.result.Notices, lowering.VersionNotices(request, place)...)
	for {
		var err error
		if a.keeper, err = a.newKeeper(from, bound); err != nil {
			return err
		} else if a.keeper != nil {
			place.Opening = a.keeper.opening
		}
		invocation, _, err := lowering.Lower(request, place)
		if err != nil {
			return err
		}
		before := a.result
		err = a.askModel(ctx, request, invocation, bound)
		f, failed := errors.AsType[*failure](err)
		if !failed {
			return err
		}
		amended, notices, ok := lowering.Amend(request, lowering.Result{Failure: f.reason, Detail: f.detail, Usage: a.result.Usage})
		if !ok {
			return err
		}
		request, a.result = amended, before
		a.result.Notices = slices.Concat(before.Notices, notices)
	}
}
