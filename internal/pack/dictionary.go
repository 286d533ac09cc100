package pack

// dictionary is text that most messages have, the commonest last. It lets a small
// record be compressed with no other at hand.
//
// It is part of the stored format: one changed byte makes every store unreadable.
var dictionary = []byte(`[{"runStarted":{"id":"","rules":2,"requires":2,"scope":"/home/","params":{"json":{}},"planHash":"","plan":{"version":1,"kind":"workflow","ref":"` +
	`","title":"","format":"markdown","path":"","jobs":[{"id":"main","steps":[{"id":"","needs":["` +
	`"],"unit":{"request":{"version":1,"exec":{"argv":["/bin/sh","-c","]},"context":{"dir":"","defaultTimeoutMs":600000}},"maxWaitMs":21600000}}` +
	`]}],"maxConcurrency":64,"flags":{"dir":"","target":""},"sources":[{"ref":"","bundle":"","adapter":"akm-workflow","file":"","hash":"` +
	`{"driverStarted":{"driver":,"worker":{"id":"01","machine":"","pid":}}}]{"runStopped":{"status":"completed"}}]` +
	`[{"attemptSent":{"attempt":,"sent":{"json":{"prompt":"You are carrying out one step of a workflow. Your final reply is its result.\n\nRun: ` +
	`\nStep: \nUnit: \nParams: {}\n\n## Instructions\n\n## Declared inputs\n\n### steps.","invocation":{"http":{"url":"https://` +
	`/v1/chat/completions","body":"{\"messages\":[{\"role\":\"user\",\"content\":\"` +
	`\",\"stream\":true,\"stream_options\":{\"include_usage\":true}}"}}}}}}]` +
	`[{"attemptSpent":{"attempt":,"usage":{"inputTokens":,"outputTokens":},"model":"[{"conversationSaved":{"attempt":,"conversation":{"id":"` +
	`{"blockStarted":{"step":"","index":,"item":".unit:"}},{"blockFinished":{"step":"","inputs":{"json":{"steps.","output":{"blob":"` +
	`{"attempt":1,"n":1,"stream":"stdout","time":` +
	`[{"attemptEnded":{"attempt":,"startedAt":1,"endedAt":1,"output":{"json":null},"exitCode":0}},{"unitFinished":{"attempt":` +
	`,"status":"completed"}},{"stepFinished":{"step":"","status":"completed","output":{"json":null}}},{"stepStarted":{"step":"` +
	`","units":1}},{"unitScheduled":{"attempt":,"step":"","index":0,"unit":":solo"}},{"attemptClaimed":{"attempt":` +
	`}}]`)
