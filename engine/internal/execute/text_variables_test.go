package execute

import (
	"strings"
	"testing"

	"akm/ir"
)

func TestAProgramGetsTheParamsAndItemThatItNamesAsText(t *testing.T) {
	t.Setenv("AKM_PARAM_absent", "an outer step's")
	job := shellJob(t, `printf '%s|' "$AKM_PARAM_s" "$AKM_PARAM_list" "$AKM_PARAM_none" "$AKM_PARAM_absent" "$AKM_ITEM_TEXT"; env | grep -c '^AKM_PARAM_.*=secret' || true`)
	job.Request.Context.InheritEnv = true
	job.Params, job.Item = ir.JSON(`{"list":[1,"a"],"none":null,"s":"a \"b\"\n$(c)","unnamed":"secret"}`), ir.JSON(`"é \\"`)
	wantText(t, run(t, job), "a \"b\"\n$(c)|[1,\"a\"]|||é \\|0")

	for _, value := range []string{`a\u0000b`, strings.Repeat("x", maxVariable+1)} {
		job.Params = ir.JSON(`{"s":"` + value + `"}`)
		wantFailure(t, run(t, job), ir.ReasonContextTooLarge, "AKM_PARAM_s", "AKM_CONTEXT_FILE")
	}
}
