package worker

import (
	"encoding/json"
	"maps"
	"slices"

	"akm/engine/internal/execute"
	"akm/ir"
)

// minShared is the size from which a text is worth a blob of its own.
const minShared = 8 << 10

// sharedTexts returns the large texts that a job's request may have in common with
// others, as they stand in its JSON: quoted once in the prompt, and twice in a body.
func sharedTexts(job execute.Job) (texts [][]byte) {
	plain := [][]byte{[]byte(job.Request.Prompt), []byte(job.Request.Persona), job.Params, job.TaskInputs, job.Artifact}
	var inputs map[string]ir.JSON
	if len(job.Inputs) >= minShared && json.Unmarshal(job.Inputs, &inputs) == nil {
		for _, reference := range slices.Sorted(maps.Keys(inputs)) {
			plain = append(plain, inputs[reference])
		}
	}
	for _, text := range plain {
		if len(text) >= minShared {
			once := quoted(text)
			texts = append(texts, quoted(once), once)
		}
	}
	return texts
}

// quoted returns text as it stands inside a JSON string.
func quoted(text []byte) []byte {
	data, _ := ir.Encode(string(text)) // A string always encodes.
	return data[1 : len(data)-1]
}
