package ddl

import (
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// These statements work alike on each kind of object.

func rename(cmd *command, s *syntax.Rename) {
	target := cmd.resolve(lockmgr.AccessExclusive).object(s.Kind, s.Object, s.IfExists)
	if target == nil {
		return
	}
	if s.PartKind != "" {
		target = partToRename(cmd, target, s)
	}
	target.rename(cmd, s.To)
}

// partToRename finds the column or the constraint that RENAME names.
func partToRename(cmd *command, owner object, s *syntax.Rename) object {
	if _, isIndex := owner.(indexObject); isIndex {
		check(sqlerr.Unsupported("renaming a %s of an index", s.PartKind.Noun()))
	}
	holder := draftOf(cmd, owner)
	found, missing := objectKinds[s.PartKind].findPart(holder, s.Object.Part)
	if found == nil && s.PartKind == syntax.ColumnObject {
		missing = doesNotExist(sqlerr.UndefinedColumn, "column", s.Object.Part)
	}
	if found == nil {
		check(missing)
	}
	k, isConstraint := found.(constraintObject)
	sharesName := !isConstraint || k.constraint(cmd).Kind <= syntax.Check
	if t, ok := holder.(*catalog.Table); ok && s.Only && sharesName && len(must(cmd.PartitionsOf(t))) > 0 {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, `inherited %s "%s" must be renamed in child tables too`, s.PartKind.Noun(), s.Object.Part)
	}
	return found
}

func setSchema(cmd *command, s *syntax.SetSchema) {
	if target := cmd.resolve(lockmgr.AccessExclusive).object(s.Kind, s.Object, s.IfExists); target != nil {
		target.setSchema(cmd, creationSchema(cmd, syntax.Name{Schema: s.To, Name: s.Object.Name.Name}, false))
	}
}

func alterOwner(cmd *command, s *syntax.AlterOwner) {
	cmd.resolve(editMode).object(s.Kind, s.Object, false).setOwner(cmd, cmd.role(s.To))
}

func comment(cmd *command, s *syntax.Comment) {
	// PL/pgSQL is built in and has no descriptor, but old dumps repeat its comment.
	if s.Kind == syntax.ExtensionObject && s.Object.Name.Name == builtin.PLpgSQL.Name {
		if s.Text != builtin.PLpgSQL.Comment {
			check(sqlerr.Unsupported("another comment on plpgsql"))
		}
		return
	}
	target := cmd.resolve(editMode).object(s.Kind, s.Object, false)
	if s.Kind == syntax.TableObject {
		expectRelation(cmd, target, s.Kind)
	}
	target.setComment(cmd, s.Text)
}
