package execute

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"akm/engine/internal/proctree"
	"akm/internal/secret"
	"akm/ir"
)

// directories tell an akm that a step starts where the journal and the config are.
var directories = strings.Fields(`AKM_CONFIG_DIR AKM_DATA_DIR AKM_CACHE_DIR AKM_STATE_DIR AKM_BUNDLE_DIR
	XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME`)

// allowed are the variables that a workflow's exec step gets without asking.
var allowed = slices.Concat(directories, strings.Fields(`PATH HOME USER LOGNAME SHELL LANG LC_ALL LC_CTYPE TERM TZ TMPDIR TEMP TMP
	AKM_EVENT_SOURCE SystemRoot SystemDrive WINDIR COMSPEC PATHEXT USERPROFILE HOMEDRIVE HOMEPATH APPDATA
	LOCALAPPDATA ProgramData ProgramFiles`))

// unitVariables describe one unit. A worker started by a step has that step's.
var unitVariables = strings.Fields(`AKM_RUN_ID AKM_STEP_ID AKM_UNIT_ID AKM_IDEMPOTENCY_KEY AKM_PARAMS AKM_INPUTS
	AKM_TASK_INPUTS AKM_ITEM AKM_ITEM_TEXT AKM_ITEM_INDEX AKM_ITEM_FILE AKM_CONTEXT_FILE`)

type variables map[string]string

// entries returns the variables of a process that runs in dir.
func (v variables) entries(dir string) []string {
	list := append(make([]string, 0, len(v)+1), "PWD="+dir)
	for name, value := range v {
		if name != "PWD" && name != proctree.Variable {
			list = append(list, name+"="+value)
		}
	}
	slices.Sort(list)
	return list
}

// hostEnv is the worker's own environment.
type hostEnv struct {
	// all is for looking up credentials. Steps draw on inherited, or its subset short.
	all, inherited, short variables
	// withheld are kept from plans, by a shared worker.
	withheld variables
	// secrets holds those that are known by a variable's name or its value's shape.
	secrets secret.Set
}

func newHostEnv(environ []string) hostEnv {
	host := hostEnv{all: variables{}, inherited: variables{}, short: variables{}}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		host.secrets = host.secrets.WithVariable(name, value)
		if strings.HasPrefix(name, "AKM_JOURNAL_") {
			continue
		}
		if slices.Contains(directories, name) {
			value = absolute(value)
		}
		host.all[name] = value
		if !slices.Contains(unitVariables, name) && !strings.HasPrefix(name, paramPrefix) {
			host.inherited[name] = value
		}
		if slices.Contains(allowed, name) {
			host.short[name] = value
		}
	}
	return host
}

// absolute makes a path mean the same in a step's directory as it does here.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil && path != "" && path != "~" && !strings.HasPrefix(path, "~/") {
		return full
	}
	return path
}

// environment returns what a process starts with, before what describes its unit.
func (a *attempt) environment(bound variables, lowered map[string]string) variables {
	host, env := a.executor.host, variables{}
	if exec := a.Request.Exec; exec == nil || a.Request.Context.InheritEnv {
		maps.Copy(env, host.inherited)
	} else {
		maps.Copy(env, host.short)
		for _, name := range exec.PassEnv {
			if value, ok := host.inherited[name]; ok {
				env[name] = value
			}
		}
	}
	if a.Kind == ir.KindTask && env["AKM_EVENT_SOURCE"] == "" {
		env["AKM_EVENT_SOURCE"] = "task"
	}
	maps.Copy(env, bound)
	maps.Copy(env, lowered)
	return env
}

// identify adds the variables that name the unit.
func (a *attempt) identify(env variables) {
	env["AKM_RUN_ID"], env["AKM_STEP_ID"], env["AKM_UNIT_ID"] = a.RunID, a.StepID, a.UnitID
	env["AKM_IDEMPOTENCY_KEY"] = a.IdempotencyKey
}
