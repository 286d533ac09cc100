package execute

import (
	"encoding/json"
	"strconv"
	"strings"

	"akm/ir"
)

// acceptVerdict is strict about "complete", which decides, and takes the rest in
// whatever form the judge gave it.
func (a *attempt) acceptVerdict(value ir.JSON) (err error) {
	var given map[string]ir.JSON
	if json.Unmarshal(value, &given) != nil || string(given["complete"]) != "true" && string(given["complete"]) != "false" {
		return a.mismatch(ir.ReasonValidation, `the verdict must be an object whose "complete" is true or false`)
	}
	verdict := struct {
		Complete bool     `json:"complete"`
		Missing  []string `json:"missing"`
		Feedback string   `json:"feedback"`
		Items    []int    `json:"items,omitempty"`
	}{
		Complete: string(given["complete"]) == "true",
		Missing:  a.remarks(given["missing"]),
		Feedback: strings.Join(a.remarks(given["feedback"]), "\n"),
	}
	if a.Itemized && !verdict.Complete {
		verdict.Items = indexes(a.remarks(given["items"]))
	}
	a.result.Altered = nil
	a.result.Output, err = ir.Canonical(verdict)
	return err
}

// remarks returns a value, or each one of a list, as scrubbed text.
func (a *attempt) remarks(value ir.JSON) []string {
	var list []ir.JSON
	if json.Unmarshal(value, &list) != nil {
		list = []ir.JSON{value}
	}
	remarks, secrets := []string{}, a.secrets.Certain()
	for _, item := range list {
		var text string
		if json.Unmarshal(item, &text) != nil {
			text = string(item)
		}
		if text != "" {
			remarks = append(remarks, secrets.Scrub(text))
		}
	}
	return remarks
}

// indexes returns nil unless every text is a whole number. Every item then runs
// again, and so does the one that the judge meant.
func indexes(texts []string) (all []int) {
	for _, text := range texts {
		index, err := strconv.Atoi(text)
		if err != nil {
			return nil
		}
		all = append(all, index)
	}
	return all
}
