package web

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/internal/diag"
	"akm/ir"
)

// formPage is a page whose form makes a run.
type formPage struct {
	frame
	// Key makes one run of a form that is sent twice.
	Key    string
	Fields []field
	// Problem is why the form was refused.
	Problem *errorPage
	// made is the id of the run, once there is one.
	made string
}

func newFormPage(template, title, section string) formPage {
	return formPage{frame: frame{template: template, Title: title, Section: section, Final: true}, Key: rand.Text()}
}

func (p *formPage) outcome() *formPage { return p }

// settle takes in what came of the form.
func (p *formPage) settle(run string, err error) {
	if p.made = run; err == nil {
		return
	}
	if p.made, p.Problem = "", explain(err); diag.CodeOf(err) == diag.InputBindingInvalid {
		// Its message and its hint speak of flags.
		p.Problem.Message, p.Problem.Hint = strings.ReplaceAll(strings.TrimPrefix(p.Problem.Message, "--"), "\n--", "\n"), ""
	}
}

type pageWithForm interface {
	page
	outcome() *formPage
}

// form serves a page with a form, and takes that form. One that is refused comes back as it was filled in.
func (s *Site) form(read func(*http.Request) (pageWithForm, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var p pageWithForm
		err := readForm(w, r)
		if err == nil {
			p, err = read(r)
		}
		switch {
		case err != nil:
			s.fail(w, r, err)
		case p.outcome().made != "":
			redirect(w, r, runPath(p.outcome().made))
		case p.outcome().Problem != nil && r.Method == http.MethodPost:
			s.write(w, r, p.outcome().Problem.status, p)
		default:
			s.write(w, r, http.StatusOK, p)
		}
	}
}

// field is the control for one param.
type field struct {
	Name, Description string
	// Type is as its schema has it, and empty if that allows several.
	Type     string
	Required bool
	Choices  []string
	// Unset is what the param is if the field is left empty.
	Unset string
	Value string
	// choices has the JSON of each of Choices.
	choices []ir.JSON
}

// paramFields gives a field for each param, with what the request has for it. The required ones come first.
func paramFields(r *http.Request, declared map[string]ir.JSON) (fields []field) {
	var optional []field
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		var schema struct {
			Type, Required, Default ir.JSON
			Description             string
			Enum                    []ir.JSON
		}
		_ = json.Unmarshal(declared[name], &schema) // A schema of another shape gets a plain field.
		f := field{
			Name: name, Description: schema.Description, Required: string(schema.Required) == "true",
			Unset: wording.Text(schema.Default), Value: typed(r, "param."+name), choices: schema.Enum,
		}
		if json.Unmarshal(schema.Type, &f.Type) == nil && f.Type == "boolean" && f.choices == nil {
			f.choices = []ir.JSON{ir.JSON("true"), ir.JSON("false")}
		}
		for _, choice := range f.choices {
			f.Choices = append(f.Choices, wording.Text(choice))
		}
		if f.Required {
			fields = append(fields, f)
		} else {
			optional = append(optional, f)
		}
	}
	return append(fields, optional...)
}

// flags are the fields that are filled in. A list that is not JSON has an item on each line.
func flags(fields []field) (list []app.Flag) {
	for _, f := range fields {
		switch chosen := slices.Index(f.Choices, f.Value); {
		case strings.TrimSpace(f.Value) == "":
		case chosen >= 0:
			list = append(list, app.Flag{Name: f.Name, Value: string(f.choices[chosen]), Typed: true})
		case f.Type == "array" && !strings.HasPrefix(strings.TrimSpace(f.Value), "["):
			for line := range strings.Lines(f.Value) {
				if line = strings.TrimSpace(line); line != "" {
					list = append(list, app.Flag{Name: f.Name, Value: line})
				}
			}
		default:
			list = append(list, app.Flag{Name: f.Name, Value: f.Value})
		}
	}
	return list
}
