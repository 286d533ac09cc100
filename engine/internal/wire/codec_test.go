package wire

import (
	"testing"

	"akm/internal/diag"
)

func TestAStoredReportOfTheFirstVersionIsReadAndAMessageOfItIsNot(t *testing.T) {
	first := []byte(`{"version":1,"message":{"ended":{"attempt":3,"startedAt":1,"endedAt":2,"output":{"json":"paid for"}}}}`)
	report, err := decode[Report](t.Context(), nil, "run", first, oldestStored)
	if err != nil || string(report.Ended.Output.JSON) != `"paid for"` {
		t.Errorf("from the inbox: %+v, %v", report.Ended, err)
	}
	if _, err := Decode[Report](t.Context(), nil, "run", first); diag.CodeOf(err) != diag.Incompatible {
		t.Errorf("from a peer: %v", err)
	}
}
