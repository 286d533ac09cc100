// Package mockmodel is a model provider on loopback, for tests. It records each
// request and answers as a handler says, in the protocol of the path called:
// OpenAI's Chat Completions or Responses, Anthropic's Messages, or Gemini's.
// It imports nothing of ours.
package mockmodel
