// Package notify tells the config's receivers of runs that stop or wait.
//
// Before a driver writes anything, it notes its epoch in the journal and summons a
// courier: a detached process, `akm notify deliver`. The courier derives the epoch's
// alerts from the run's records, puts a message for each in the outbox, and deletes
// that once every receiver has taken it. So whichever process dies, the next courier
// finds all that is left to do, and no driver ever waits for a receiver.
//
// It may import every top-level package, and not app.
package notify
