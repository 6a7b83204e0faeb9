package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

func createEnum(cmd *command, s *syntax.CreateEnum) {
	t := &catalog.Type{Object: newObject(cmd, s.Name, false, 2+len(s.Labels))}
	for i, name := range s.Labels {
		cmd.poll(i)
		check(checkLabel(t, name))
		t.Labels = append(t.Labels, catalog.Label{ID: t.ID + 2 + catalog.ID(i), Name: name, Order: float64(i + 1)})
	}
	cmd.save(t)
}

func labelIndex(t *catalog.Type, name string) int {
	return slices.IndexFunc(t.Labels, func(l catalog.Label) bool { return l.Name == name })
}

func checkLabel(t *catalog.Type, name string) error {
	if len(name) > syntax.MaxNameBytes {
		return sqlerr.New(sqlerr.InvalidName, `invalid enum label "%s"`, name).
			WithDetail("Labels must be %d bytes or less.", syntax.MaxNameBytes)
	}
	if labelIndex(t, name) >= 0 {
		return sqlerr.New(sqlerr.DuplicateObject, `enum label "%s" already exists`, name)
	}
	return nil
}

func alterEnum(cmd *command, s *syntax.AlterEnum) {
	t, _ := cmd.resolve(editMode).descriptor(syntax.TypeObject, syntax.ObjectName{Name: s.Name}).(*catalog.Type)
	if t == nil || t.Base != 0 {
		sqlerr.Refuse(sqlerr.WrongObjectType, "%s is not an enum", s.Name)
	}
	err := checkLabel(t, s.Label)
	if s.IfNotExists && sqlerr.CodeOf(err) == sqlerr.DuplicateObject {
		cmd.notice(sqlerr.DuplicateObject, "%s, skipping", err)
		return
	}
	check(err)
	at := len(t.Labels) - 1
	if s.Other != nil {
		at = labelIndex(t, *s.Other)
		if at < 0 {
			sqlerr.Refuse(sqlerr.InvalidParameterValue, `"%s" is not an existing enum label`, *s.Other)
		}
	}
	if s.Rename {
		t.Labels[at].Name = s.Label
	} else {
		if !s.Before {
			at++
		}
		t.Labels = slices.Insert(t.Labels, at, catalog.Label{ID: cmd.newID(), Name: s.Label, Order: orderAt(t.Labels, at)})
	}
	cmd.save(t)
}

// orderAt returns the order of a label that is inserted at an index.
func orderAt(labels []catalog.Label, at int) float64 {
	switch {
	case len(labels) == 0:
		return 1
	case at == 0:
		return labels[0].Order - 1
	case at == len(labels):
		return labels[at-1].Order + 1
	}
	before, after := labels[at-1].Order, labels[at].Order
	middle := (before + after) / 2
	if middle == before || middle == after {
		sqlerr.Refuse(sqlerr.ProgramLimitExceeded, `there is no room for another label after "%s"`, labels[at-1].Name)
	}
	return middle
}
