// Package view reads a run for people and programs: its outline, steps, attempts
// and timeline, and how two runs differ. It writes nothing. Package engine makes
// each Report.
//
// Report.Run and the fields of Run are promised. The other names are exported
// for the akm command, and can change.
package view
