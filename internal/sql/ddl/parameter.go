package ddl

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// The storage parameters of tables tune PostgreSQL's heap and its vacuum, which Quorate lacks. They
// are checked as PostgreSQL checks them, and recorded so that a dump has them. Those of views take effect.

const toastPrefix = "toast."

var (
	// vacuumParameters apply to a table and, with toastPrefix, to its large values.
	vacuumParameters = catalog.Parameters{
		"autovacuum_enabled":                    catalog.BoolParameter,
		"autovacuum_freeze_max_age":             catalog.IntParameter(100_000, 2_000_000_000),
		"autovacuum_freeze_min_age":             catalog.IntParameter(0, 1_000_000_000),
		"autovacuum_freeze_table_age":           catalog.IntParameter(0, 2_000_000_000),
		"autovacuum_multixact_freeze_max_age":   catalog.IntParameter(10_000, 2_000_000_000),
		"autovacuum_multixact_freeze_min_age":   catalog.IntParameter(0, 1_000_000_000),
		"autovacuum_multixact_freeze_table_age": catalog.IntParameter(0, 2_000_000_000),
		"autovacuum_vacuum_cost_delay":          catalog.RealParameter(0, 100),
		"autovacuum_vacuum_cost_limit":          catalog.IntParameter(1, 10_000),
		"autovacuum_vacuum_insert_scale_factor": catalog.RealParameter(0, 100),
		"autovacuum_vacuum_insert_threshold":    catalog.IntParameter(-1, math.MaxInt32),
		"autovacuum_vacuum_max_threshold":       catalog.IntParameter(-1, math.MaxInt32),
		"autovacuum_vacuum_scale_factor":        catalog.RealParameter(0, 100),
		"autovacuum_vacuum_threshold":           catalog.IntParameter(0, math.MaxInt32),
		"log_autovacuum_min_duration":           catalog.IntParameter(-1, math.MaxInt32),
		"vacuum_index_cleanup":                  catalog.EnumParameter("on", "off", "true", "false", "yes", "no", "1", "0", "auto"),
		"vacuum_max_eager_freeze_failure_rate":  catalog.RealParameter(0, 1),
		"vacuum_truncate":                       catalog.BoolParameter,
	}
	tableParameters = withVacuumParameters(catalog.Parameters{
		"autovacuum_analyze_scale_factor": catalog.RealParameter(0, 100),
		"autovacuum_analyze_threshold":    catalog.IntParameter(0, math.MaxInt32),
		"fillfactor":                      catalog.IntParameter(10, 100),
		"parallel_workers":                catalog.IntParameter(0, 1024),
		"toast_tuple_target":              catalog.IntParameter(128, 8160),
		"user_catalog_table":              catalog.BoolParameter,
	})
	viewParameters = catalog.Parameters{
		"check_option":     catalog.EnumParameter("local", "cascaded"),
		"security_barrier": catalog.BoolParameter,
		"security_invoker": catalog.BoolParameter,
	}
	columnParameters = catalog.Parameters{
		"n_distinct":           catalog.RealParameter(-1, math.MaxFloat64),
		"n_distinct_inherited": catalog.RealParameter(-1, math.MaxFloat64),
	}
)

func withVacuumParameters(own catalog.Parameters) catalog.Parameters {
	maps.Copy(own, vacuumParameters)
	for name, parameter := range vacuumParameters {
		own[toastPrefix+name] = parameter
	}
	return own
}

// parametersOf returns the parameters that a relation takes. A partitioned table takes none, and
// refuses the options that were written with a hint.
func parametersOf(kind catalog.Kind, partitioned bool, written []syntax.Option) catalog.Parameters {
	if partitioned && len(withoutOIDs(written)) > 0 {
		check(sqlerr.New(sqlerr.WrongObjectType, "cannot specify storage parameters for a partitioned table").
			WithHint("Specify storage parameters for its leaf partitions instead."))
	}
	if kind == catalog.View {
		return viewParameters
	}
	return tableParameters
}

// withoutOIDs drops oids = false, which old dumps have and which asks for what is always so.
func withoutOIDs(options []syntax.Option) []syntax.Option {
	return slices.DeleteFunc(slices.Clone(options), func(o syntax.Option) bool {
		if o.Name == "oids" && isOn(o) {
			sqlerr.Refuse(sqlerr.FeatureNotSupported, "tables declared WITH OIDS are not supported")
		}
		return o.Name == "oids"
	})
}

// setParameters checks options, and returns the stored parameters with those set anew.
func setParameters(allowed catalog.Parameters, stored []string, options []syntax.Option) []string {
	check(allowed.Check(options))
	return withOptions(stored, options)
}

// classOptions checks the operator class that was written for a key, and returns its options to store.
func (a *alteration) classOptions(kind *indexam.Kind, key catalog.IndexKey, written syntax.IndexKey) []string {
	if written.ClassSchema != "" {
		must(a.Names.Schema(written.ClassSchema))
	}
	if written.ClassOptions == nil {
		return nil
	}
	must(kind.ResolveClass(a.Catalog, key))
	allowed := kind.ClassParameters(key)
	if allowed == nil {
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "operator class %s has no options", written.OperatorClass)
	}
	return setParameters(allowed, nil, written.ClassOptions)
}

func withOptions(stored []string, options []syntax.Option) []string {
	stored = withoutOptions(stored, options)
	for _, o := range options {
		value := "true"
		if o.HasValue {
			value = o.Value
		}
		if o.Name == "check_option" {
			value = strings.ToLower(value)
		}
		stored = append(stored, o.Name+"="+value)
	}
	return stored
}

// resetParameters accepts any name, as PostgreSQL does.
func resetParameters(stored []string, options []syntax.Option) []string {
	if slices.ContainsFunc(options, func(o syntax.Option) bool { return o.HasValue }) {
		sqlerr.Refuse(sqlerr.SyntaxError, "RESET must not include values for parameters")
	}
	return withoutOptions(stored, options)
}

func withoutOptions(stored []string, options []syntax.Option) []string {
	return slices.DeleteFunc(stored, func(option string) bool {
		return slices.ContainsFunc(options, func(o syntax.Option) bool { return strings.HasPrefix(option, o.Name+"=") })
	})
}

// optionsOf turns stored parameters back into options.
func optionsOf(stored []string) (options []syntax.Option) {
	for _, parameter := range stored {
		name, value, _ := strings.Cut(parameter, "=")
		options = append(options, syntax.Option{Name: name, Value: value, HasValue: true})
	}
	return options
}
