package execute

import (
	"testing"

	"akm/ir"
	"akm/test/mockmodel"
)

func TestTheOneValueThatEndsAReplyIsTaken(t *testing.T) {
	for reply, want := range map[string]string{
		`Here is the result: {"a": [1, "}"]}`:             `{"a":[1,"}"]}`,
		"Done, see [1] and x[0].\r\n{\r\n\"a\": 1\r\n}\n": `{"a":1}`,
		"The set {x, y} gives `[1, 2]`.":                  `[1,2]`,
		"Sure.\n[\n{\"a\": 1},\n{\"a\": 2}\n]":            `[{"a":1},{"a":2}]`,
		"结果是{\"a\": 1}":                                   `{"a":1}`,
		"I counted them.\n42":                             `42`,
		`I will say {"a": 1}: {"a": 1}`:                   `{"a":1}`,
		`<think>{"a": 1}?</think>So: {"a": 2}`:            `{"a":2}`,

		`I doubt that this is true`:                       "",
		`{"a": 1} is wrong, and I have no answer`:         "",
		`Either {"a": 1} or {"a": 2}`:                     "",
		"{\"a\": 1}\n{\"a\": 2}":                          "",
		"Both:\n1\n2":                                     "",
		"```json\n{\"a\": 1}\n```\nNo, rather {\"a\": 2}": "",
		`So: {"a": 1, "b": {"c": 2}`:                      "",
		`So: {a: 1, b: {"c": 2}`:                          "",
		`So: "a": 1, "b": {"c": 2}`:                       "",
		"So: [oops,\n{\"c\": 2}":                          "",
		`So: {"a": 1, "a": 2}`:                            "",
		"Run:\n```python\n{\"a\": 1}\n```":                "",
	} {
		job := llmJob(t, mockmodel.Start(t, mockmodel.Say(reply)).Endpoint())
		job.Request.OutputSchema = ir.JSON(`{}`)
		r := run(t, job)
		if want == "" && (r.Failure != ir.ReasonParseError || !r.Mismatch) || want != "" && (r.Failure != "" || string(r.Output) != want) {
			t.Errorf("%q gave %q (%s), output %s", reply, r.Failure, r.Detail, r.Output)
		}
	}
}
