// Gorm migrates a schema twice, queries it and introspects it.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
)

type author struct {
	gorm.Model
	Name    string  `gorm:"size:50;not null;unique;comment:in full"`
	Email   *string `gorm:"uniqueIndex"`
	Country string  `gorm:"size:2;default:GB"`
	Motto   string  `gorm:"default:none yet"`
	Active  bool    `gorm:"default:true"`
	Age     int16   `gorm:"default:-1;check:age < 200"`
	Books   []book  `gorm:"constraint:OnDelete:CASCADE"`
}

type book struct {
	ID       string    `gorm:"type:uuid;default:gen_random_uuid()"`
	AuthorID uint      `gorm:"index:by_title,priority:1"`
	Title    string    `gorm:"index:by_title,priority:2,sort:desc"`
	Price    float64   `gorm:"type:numeric(8,2);default:1.5;index:,where:price > 5"`
	Details  []string  `gorm:"type:jsonb;serializer:json"`
	Added    time.Time `gorm:"default:now()"`
	Cover    []byte
	Tags     []tag `gorm:"many2many:book_tags"`
}

type tag struct {
	ID   int32
	Name string `gorm:"type:varchar(10);default:''"`
}

// changes records the statements that are not queries.
type changes struct {
	logger.Interface
	statements []string
}

func (c *changes) Trace(_ context.Context, _ time.Time, statement func() (string, int64), _ error) {
	if text, _ := statement(); !strings.HasPrefix(strings.ToUpper(strings.TrimSpace(text)), "SELECT") {
		c.statements = append(c.statements, text)
	}
}

func main() {
	db, err := gorm.Open(postgres.Open(os.Args[1]), &gorm.Config{TranslateError: true, Logger: logger.Discard})
	if err == nil {
		err = errors.Join(migrate(db), query(db), introspect(db.Migrator()))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func migrate(db *gorm.DB) error {
	second := &changes{Interface: logger.Discard}
	err := cmp.Or(db.AutoMigrate(&author{}, &book{}), db.Session(&gorm.Session{Logger: second}).AutoMigrate(&author{}, &book{}))
	if err == nil && second.statements != nil {
		return fmt.Errorf("the second migration ran %q", second.statements)
	}
	return err
}

func query(db *gorm.DB) error {
	ann := author{Name: "Ann", Books: []book{{Title: "One", Tags: []tag{{Name: "new"}}}, {Title: "Two", Price: 9, Details: []string{"x"}}}}
	var found author
	var total float64
	var left int64
	err := db.Transaction(func(tx *gorm.DB) error {
		upsert := clause.OnConflict{Columns: []clause.Column{{Name: "name"}}, DoUpdates: clause.AssignmentColumns([]string{"age"})}
		created := tx.Create(&ann).Error
		fmt.Println(tx.Transaction(func(tx *gorm.DB) error { return tx.Create(&author{Name: "Ann"}).Error }))
		return cmp.Or(created,
			tx.Clauses(upsert).Create(&author{Name: "Ann", Age: 40}).Error,
			tx.Preload("Books", "title = ?", "One").Preload("Books.Tags").Clauses(clause.Locking{Strength: "UPDATE"}).First(&found).Error,
			tx.Model(&book{}).Joins("JOIN authors a ON a.id = author_id").Select("sum(price)").Scan(&total).Error,
			tx.Delete(&ann).Error,
			tx.Model(&author{}).Count(&left).Error)
	})
	if err == nil {
		fmt.Println(found.Name, found.Age, found.Motto, found.Books[0].Price, found.Books[0].Tags, total, left)
	}
	return err
}

func introspect(m gorm.Migrator) error {
	tables, err := m.GetTables()
	slices.Sort(tables)
	for _, table := range tables {
		columns, columnsErr := m.ColumnTypes(table)
		indexes, indexesErr := m.GetIndexes(table)
		err = cmp.Or(err, columnsErr, indexesErr)
		var lines []string
		for _, c := range columns {
			lines = append(lines, fmt.Sprint(c.Name(), " ", fmt.Sprint(c.ColumnType()), fmt.Sprint(c.Length()), fmt.Sprint(c.DecimalSize()),
				fmt.Sprint(c.Nullable()), fmt.Sprint(c.PrimaryKey()), fmt.Sprint(c.Unique()), fmt.Sprint(c.AutoIncrement()),
				fmt.Sprint(c.DefaultValue()), fmt.Sprint(c.Comment())))
		}
		for _, x := range indexes {
			lines = append(lines, fmt.Sprint(x.Name(), slices.Sorted(slices.Values(x.Columns())), fmt.Sprint(x.Unique())))
		}
		slices.Sort(lines)
		fmt.Printf("== %s\n%s\n", table, strings.Join(lines, "\n"))
	}
	return err
}
